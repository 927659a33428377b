// A Jest reporter, added to the configuration after Jest has read it. `--reporters` would replace the project's own.
"use strict";
const Module = require("module");
const { pathToFileURL } = require("url");
const { describe, failedFirst, hideFromChildren, startReport } = require("./report.cjs");

const RUNS_NO_TESTS = /^(-[hv]|--(help|version|init|clear-?cache|show-?config|(list|collect)-?tests)(=true)?)$/i;
const DEAD_WORKER = /^(Jest worker (encountered|ran out)|A jest worker process)/;

let report;
let hasDeadWorker = false;

class Reporter {
  onTestResult({ path: file, context }, result) {
    const project = context.config.displayName?.name;
    for (const test of result.testResults) {
      const record = { file, project, names: [...test.ancestorTitles, test.title], status: "skipped" };
      if (test.status === "passed" && !test.failing) record.status = "passed";
      if (test.status === "failed") {
        const text = test.failureMessages[0] || "";
        Object.assign(record, { status: "failed" }, describe({ message: text, stack: text }));
      }
      report.add(record);
    }
    if (result.testExecError) {
      const { message, stack } = describe(result.testExecError);
      hasDeadWorker ||= DEAD_WORKER.test(message);
      report.add({ file, project, names: [], status: "failed", message: message || stack, stack });
    }
  }

  onRunComplete(_contexts, results) {
    const ranAll = results.testResults.length >= results.numTotalTestSuites;
    if (ranAll && !results.wasInterrupted && !results.runExecError && !hasDeadWorker) report.finish();
  }
}

async function runFailedFirst(settings, sequencerPath) {
  const loaded = (await import(pathToFileURL(sequencerPath))).default;
  const { prototype } = loaded.default ?? loaded;
  const { sort } = prototype;
  prototype.sort = async function (tests) {
    return failedFirst(settings, await sort.call(this, tests), (test) => test.path);
  };
}

async function withReporter(settings, configs) {
  const config = { ...configs.globalConfig };
  config.reporters = [...(config.reporters || [["default", {}]]), [__filename, {}]];
  if (settings.failFast) config.bail = 1;
  if (settings.keepGoing) Object.assign(config, { bail: 0, ci: true, updateSnapshot: "none" });
  if (settings.first.length) await runFailedFirst(settings, config.testSequencer);
  return { ...configs, globalConfig: Object.freeze(config) };
}

Reporter.attach = (settings) => {
  hideFromChildren(settings);
  if (process.argv.slice(2).some((arg) => RUNS_NO_TESTS.test(arg))) return;
  report = startReport(settings, "jest");
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request !== "jest-config") return loaded;
    const readConfigs = async (...args) => withReporter(settings, await loaded.readConfigs(...args));
    return Object.create(loaded, { readConfigs: { value: readConfigs, enumerable: true } });
  };
};

module.exports = Reporter;
