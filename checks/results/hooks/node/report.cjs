// Writes the report of one runner process as JSON lines, which checks/results/runners/node.py reads.
"use strict";
const fs = require("fs");
const path = require("path");

// A test may replace these while it runs in the runner's process.
const { openSync, writeSync } = fs;
const { stringify } = JSON;

const OTHER_ADAPTERS = ["FOREMERGE_PYTHON_RESULTS", "FOREMERGE_GO_REPORT", "FOREMERGE_CARGO_REPORT"];

/** Remove the preload from the environment, so that a runner that a test starts does not report. */
function hideFromChildren(settings) {
  const options = (process.env.NODE_OPTIONS || "").split(settings.option).join("").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
  removeWrapper(settings);
  for (const name of OTHER_ADAPTERS) delete process.env[name];
}

/** Remove from PATH the `node` wrapper that restores the preload. */
function removeWrapper(settings) {
  if (process.env.PATH) process.env.PATH = process.env.PATH.split(`${settings.bin}:`).join("");
}

/** Start a report. It counts as unfinished until `finish` is called. */
function startReport(settings, runner) {
  const name = `${Date.now()}-${process.pid}-${process.hrtime.bigint()}.jsonl`;
  const descriptor = openSync(path.join(settings.reports, name), "ax");
  const write = (record) => writeSync(descriptor, `${stringify(record)}\n`);
  write({
    runner,
    cwd: process.cwd(),
    args: runner === "node" ? process.execArgv : process.argv.slice(2),
    nodeArgs: process.execArgv,
    nodeOptions: (process.env.NODE_OPTIONS || "").split(settings.option).join("").trim(),
    pnp: Boolean(process.versions.pnp),
  });
  return { add: (test) => write({ test }), finish: () => write({ finished: true }) };
}

/** Return the message and stack of anything that can be thrown. */
function describe(error) {
  const message = typeof error?.message === "string" ? error.message : String(error);
  return { message: message.slice(0, 4000), stack: String(error?.stack || "").slice(-8000) };
}

/** Return the items with those from the files that failed last time first, and otherwise in the same order. */
function failedFirst(settings, items, fileOf) {
  const rank = (item) => (settings.first.includes(path.resolve(fileOf(item) || "")) ? 0 : 1);
  return [...items].sort((a, b) => rank(a) - rank(b));
}

module.exports = { describe, failedFirst, hideFromChildren, removeWrapper, startReport };
