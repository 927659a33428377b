// Listens to the event stream that node:test gives its reporters. `--test-reporter` would replace the default one.
"use strict";
const EventEmitter = require("events");
const path = require("path");
const { fileURLToPath } = require("url");
const { describe, hideFromChildren, removeWrapper, startReport } = require("./report.cjs");

/** Call `listener` with each event stream that node:test creates. It has no public way to get the stream. */
function onStream(listener) {
  const { init } = EventEmitter;
  EventEmitter.init = function (...args) {
    const result = init.apply(this, args);
    if (this.constructor?.name === "TestsStream") listener(this);
    return result;
  };
}

function onEnd(stream, listener) {
  stream.on("test:plan", ({ nesting }) => nesting === 0 && listener());
}

function fileOf({ file }) {
  if (!file) return undefined;
  return file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file);
}

/** Return the part of a crashed file's standard error that starts at the error's message. */
function crashIn(text) {
  return { message: text.slice(Math.max(0, text.search(/^\w*Error\b/m))).slice(0, 4000), stack: text.slice(-8000) };
}

function listen(report, stream) {
  const names = [];
  const stderr = new Map();
  const pending = [];
  const flush = () => pending.splice(0).forEach(report.add);

  const add = (data, passed) => {
    const error = data.details?.error;
    const isSuite = data.details?.type === "suite";
    const file = fileOf(data);
    // Node reports a file as a test if it has no tests or if its process fails.
    const isFile = data.nesting === 0 && path.resolve(data.name) === file;
    const test = { file, names: [...names.slice(0, data.nesting), data.name], select: [data.name], line: data.line };
    if (!isSuite) {
      // A subtest runs only if the test that starts it does.
      for (const child of pending) {
        if (test.names.every((name, index) => child.names[index] === name)) child.select = test.select;
      }
    }
    if (isFile) {
      const cause = stderr.has(file) ? crashIn(stderr.get(file)) : describe(error);
      const hasOwnFailure = !passed && error?.failureType !== "subtestsFailed";
      if (hasOwnFailure) pending.push({ file, names: [], status: "failed", ...cause });
    } else if ([data.skip, data.todo, data.expectFailure && passed].some((mark) => mark || mark === "")) {
      pending.push({ ...test, status: "skipped" });
    } else if (!passed && !(isSuite && error?.failureType === "subtestsFailed")) {
      pending.push({ ...test, status: "failed", ...describe(error?.cause ?? error) });
    } else if (!isSuite) {
      pending.push({ ...test, status: "passed" });
    }
    if (data.nesting === 0) flush();
  };

  stream.on("test:start", ({ nesting, name }) => names.splice(nesting, Infinity, name));
  stream.on("test:stderr", (data) => {
    const text = `${stderr.get(fileOf(data)) || ""}${data.message.trimEnd()}\n`;
    stderr.set(fileOf(data), text.slice(-16000));
  });
  stream.on("test:pass", (data) => add(data, true));
  stream.on("test:fail", (data) => add(data, false));
  process.on("exit", flush);
  onEnd(stream, report.finish);
}

/** Report only whether this process, which runs one file, reaches its end. Its parent reports the tests. */
function watchFile(settings) {
  const report = startReport(settings, "node");
  process.once("beforeExit", report.finish);
  process.on("exit", (code) => code && report.finish()); // The parent reports this as a failure.
  let isFirst = true;
  onStream((stream) => {
    if (isFirst) onEnd(stream, report.finish); // `--test-force-exit` skips "beforeExit".
    isFirst = false;
  });
}

exports.attach = (settings) => {
  const runnerPid = process.env.FOREMERGE_NODE_TEST_PID;
  if (runnerPid) {
    hideFromChildren(settings);
    delete process.env.FOREMERGE_NODE_TEST_PID;
    if (process.env.NODE_TEST_CONTEXT && runnerPid === String(process.ppid)) watchFile(settings);
    return;
  }
  let isRunning = false;
  let hasRun = false;
  if (/test|spec/.test(path.basename(process.argv[1] || ""))) {
    // A test file that is run directly can be ended by one of its imports, before it defines a test.
    process.on("exit", (code) => {
      if (!code && !hasRun && process.moduleLoadList.includes("NativeModule test")) startReport(settings, "node");
    });
  }
  onStream((stream) => {
    if (isRunning) return hideFromChildren(settings); // A test has called `run()`.
    isRunning = true;
    hasRun = true;
    removeWrapper(settings);
    process.env.FOREMERGE_NODE_TEST_PID = String(process.pid);
    listen(startReport(settings, "node"), stream);
    onEnd(stream, () => (isRunning = false));
  });
};
