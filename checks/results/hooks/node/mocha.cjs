// Listens to the events that Mocha gives its reporter. Mocha takes only one reporter, and that stays the project's.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { describe, failedFirst, hideFromChildren, startReport } = require("./report.cjs");

const RUNS_NO_TESTS = /^(-[hV]|--(help|version|list-interfaces|list-reporters))$/;

const suitesIn = (suite) => [suite, ...suite.suites.flatMap(suitesIn)];

function listen(report, mocha, runner, unreported) {
  const add = (test, status, more) => {
    unreported.delete(test.retriedTest?.() || test);
    const file = test.file || test.parent?.file;
    report.add({ file: file && path.resolve(file), names: test.titlePath?.() ?? [test.title], status, ...more });
  };
  runner.on("pass", (test) => add(test, mocha.options.dryRun ? "skipped" : "passed"));
  runner.on("pending", (test) => add(test, "skipped"));
  runner.on("fail", (test, error) => {
    const group = test.type === "test" ? {} : { isGroup: true, select: test.titlePath?.().slice(0, -1) ?? [] };
    add(test, "failed", { ...describe(error), ...group });
  });
  runner.once("end", () => {
    if (runner.failures && (mocha.suite.bail() || mocha.options.bail)) return;
    for (const test of unreported) add(test, "skipped"); // Left out by `.only`, `--grep` or a failed hook.
    report.finish();
  });
}

function instrument(settings, report, { prototype }) {
  const { loadFilesAsync, run } = prototype;

  prototype.loadFilesAsync = async function (...args) {
    prototype.loadFilesAsync = loadFilesAsync; // Another instance in this process belongs to a test.
    const { files } = this;
    for (const file of files) {
      this.files = [file];
      try {
        await loadFilesAsync.apply(this, args);
      } catch (error) {
        report.add({ file: path.resolve(file), names: [], status: "failed", ...describe(error) });
        if (!settings.keepGoing) throw error;
      }
    }
    this.files = files;
  };

  prototype.run = function (...args) {
    prototype.run = run;
    const suites = suitesIn(this.suite);
    if (settings.failFast || settings.keepGoing) {
      this.options.bail = !settings.keepGoing;
      for (const suite of suites) suite.bail(this.options.bail);
    }
    // The files have loaded in their usual order, except under `--parallel`.
    this.suite.suites = failedFirst(settings, this.suite.suites, (suite) => suite.file);
    if (this.options.parallel) this.files = failedFirst(settings, this.files, (file) => file);
    const tests = new Set(suites.flatMap((suite) => suite.tests));
    const runner = run.apply(this, args);
    listen(report, this, runner, tests);
    return runner;
  };
}

exports.attach = (settings, root) => {
  if (process.argv.slice(2).some((arg) => RUNS_NO_TESTS.test(arg))) return;
  const find = (name) => [".cjs", ".js"].map((suffix) => path.join(root, name + suffix)).find(fs.existsSync);
  const { runMain } = Module;
  // Other preloads, such as Yarn's resolver, have to load before Mocha does.
  Module.runMain = (...main) => {
    Module.runMain = runMain;
    const helpersPath = find("lib/cli/run-helpers");
    const helpers = helpersPath ? require(helpersPath) : {};
    const { handleRequires } = helpers;
    // Given options for Node, Mocha starts itself again. Only the process that runs the tests calls this.
    helpers.handleRequires = (...args) => {
      helpers.handleRequires = handleRequires;
      hideFromChildren(settings);
      instrument(settings, startReport(settings, "mocha"), require(find("lib/mocha")));
      return handleRequires(...args);
    };
    return runMain(...main);
  };
};
