// Runs the foremerge gate's start and stop hooks in OpenCode. `foremerge setup opencode` writes this file.
import { execFile } from "node:child_process";

const PROGRAM = "foremerge";

// Resolves to the hook's answer. If the hook fails, the answer is empty and the agent is left alone.
function runHook(action, event) {
  return new Promise((resolve) => {
    const child = execFile(PROGRAM, ["hook", action], (_error, stdout) => resolve(stdout));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}

export const Foremerge = async ({ client, directory }) => {
  const contexts = new Map();
  const blocked = new Set();
  const aborted = new Set();
  const lastPrompts = new Map();
  let stopping = Promise.resolve();

  async function stop(id) {
    const continued = blocked.delete(id);
    if (aborted.delete(id)) return;
    const session = await client.session.get({ path: { id } });
    if (session.data?.parentID) return; // a subagent shares its parent's unfinished work
    const answer = await runHook("stop", { session_id: id, cwd: directory, stop_hook_active: continued });
    if (answer.decision !== "block") return;
    blocked.add(id);
    const body = { ...lastPrompts.get(id), parts: [{ type: "text", text: answer.reason }] };
    await client.session.prompt({ path: { id }, body });
  }

  return {
    // A prompt that names no agent goes to the default one, which would end plan mode.
    "chat.message": async ({ sessionID }, { message }) => {
      lastPrompts.set(sessionID, { agent: message.agent, model: message.model });
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!contexts.has(sessionID)) contexts.set(sessionID, runHook("start", { cwd: directory }));
      const context = (await contexts.get(sessionID)).hookSpecificOutput?.additionalContext;
      if (context) system.push(context);
    },
    event: async ({ event }) => {
      if (event.type === "session.error") aborted.add(event.properties.sessionID);
      if (event.type === "session.idle") stopping = stop(event.properties.sessionID).catch(() => {});
    },
    // `opencode run` shuts down as soon as the session is idle, but waits for this.
    dispose: async () => {
      for (let awaited; awaited !== stopping; ) await (awaited = stopping);
    },
  };
};
