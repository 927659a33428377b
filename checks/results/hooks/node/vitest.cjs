// Adds a reporter to Vitest after it has made its own. `--reporter` would replace those in the project's config.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const { describe, failedFirst, hideFromChildren, startReport } = require("./report.cjs");

const OTHER_COMMANDS = ["bench", "complete", "init", "list"];
const RUNS_NO_TESTS = /^(-[hv]|--(help|version|clear-?cache|list-?tags|merge-?reports|standalone)(=.*)?)$/i;

/** Return the class of Vitest 1 and 2, which is not exported. Its constructor is stopped at its first assignment. */
function classCreatedBy(createVitest) {
  let found;
  Object.defineProperty(Object.prototype, "mode", {
    configurable: true,
    set() {
      found = this.constructor;
      throw new Error("The instance is not needed");
    },
  });
  createVitest("test", {}).catch(() => {});
  delete Object.prototype.mode;
  return found;
}

/** Return the Vitest class from the chunk that the command line loads. */
async function findVitest(root) {
  const folders = ["dist/chunks", "dist/vendor"].map((name) => path.join(root, name)).filter(fs.existsSync);
  for (const folder of folders) {
    for (const name of fs.readdirSync(folder).filter((name) => /^cli-api\..*js$/.test(name))) {
      const chunk = await import(pathToFileURL(path.join(folder, name)));
      const named = (wanted) => Object.values(chunk).find((value) => value?.name === wanted);
      const found = named("Vitest") ?? (named("createVitest") && classCreatedBy(named("createVitest")));
      if (found?.prototype.runFiles && found.prototype.start) return found;
    }
  }
}

function applyPlan(settings, vitest) {
  for (const config of [vitest.config, ...vitest.projects.map((project) => project.config)]) {
    if (settings.failFast) config.bail = 1;
    if (settings.keepGoing) {
      config.bail = 0;
      config.snapshotOptions.updateSnapshot = "none";
    }
  }
  if (settings.keepGoing) vitest.snapshot.options.updateSnapshot = "none";
  if (!settings.first.length) return;
  vitest.config.sequence.sequencer = class extends vitest.config.sequence.sequencer {
    async sort(files) {
      return failedFirst(settings, await super.sort(files), (file) => file.moduleId ?? file[1]);
    }
  };
}

/** Report the tests in a task, and return whether all of them reached an outcome. */
function addTask(report, task, test) {
  const state = task.result?.state ?? task.mode;
  const error = task.result?.errors?.[0];
  if (state === "fail" && (error || !task.tasks)) {
    const { message, stack } = describe(error);
    report.add({ ...test, status: "failed", message, stack, isGroup: Boolean(task.tasks) });
  } else if (!task.tasks) {
    report.add({ ...test, status: state === "pass" && !task.fails ? "passed" : "skipped" });
  }
  const children = (task.tasks || []).map((child) =>
    addTask(report, child, { ...test, names: [...test.names, child.name] }),
  );
  if (error || state === "skip" || state === "todo") return true;
  return state !== "run" && state !== "queued" && children.every(Boolean);
}

function addResults(report, vitest, expectedFiles) {
  const files = vitest.state.getFiles();
  const complete = files.map((file) =>
    addTask(report, file, { file: file.filepath, project: file.projectName, names: [] }),
  );
  for (const error of vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : vitest.state.getUnhandledErrors()) {
    const test = { file: error?.VITEST_TEST_PATH, names: ["unhandled error"], isGroup: true, select: [] };
    report.add({ ...test, status: "failed", ...describe(error) });
  }
  const bailed = vitest.config.bail && vitest.state.getCountOfFailedTests() >= vitest.config.bail;
  const hasAllFiles = files.length >= expectedFiles || vitest.config.shard;
  if (complete.every(Boolean) && hasAllFiles && !bailed) report.finish();
}

function instrument(settings, Vitest) {
  const report = startReport(settings, "vitest");
  const { start, runFiles } = Vitest.prototype;
  let expectedFiles = 0;
  Vitest.prototype.runFiles = function (files, ...rest) {
    expectedFiles = files.length;
    return runFiles.call(this, files, ...rest);
  };
  Vitest.prototype.start = function (...args) {
    Object.assign(Vitest.prototype, { start }); // A second instance in this process belongs to the project's code.
    applyPlan(settings, this);
    let ended = false;
    const end = () => {
      if (!ended) addResults(report, this, expectedFiles);
      ended = true;
    };
    this.reporters.push({ onFinished: end, onTestRunEnd: end });
    process.on("exit", () => expectedFiles || end()); // Before version 3, no reporter is told that no file matched.
    return start.apply(this, args);
  };
}

exports.attach = (settings, root) => {
  hideFromChildren(settings);
  const args = process.argv.slice(2);
  if (OTHER_COMMANDS.includes(args[0]) || args.some((arg) => RUNS_NO_TESTS.test(arg))) return;
  // Vitest is an ES module, so it can only be loaded asynchronously. The main script waits for that.
  const { runMain } = Module;
  Module.runMain = (...main) => {
    Module.runMain = runMain;
    findVitest(root)
      .then((Vitest) => Vitest && instrument(settings, Vitest))
      .finally(() => runMain(...main));
  };
};
