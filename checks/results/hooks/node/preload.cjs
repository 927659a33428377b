// Loaded into every Node process of a check. It attaches a reporter if the process is a test runner.
"use strict";
const fs = require("fs");

const RUNNERS = [
  [/^(.*\/vitest)\/vitest\.mjs$/, "./vitest.cjs"],
  [/^(.*\/jest(?:-cli)?)\/bin\/jest\.js$/, "./jest.cjs"],
  [/^(.*\/(?:react-scripts|react-app-rewired|craco\/dist))\/scripts\/test\.js$/, "./jest.cjs"],
  [/^(.*\/mocha)\/(?:bin\/_?mocha(?:\.js)?|lib\/cli\/cli\.js)$/, "./mocha.cjs"],
];

function mainScript() {
  try {
    return fs.realpathSync(require.resolve(process.argv[1]));
  } catch {
    return ""; // `node -e`, a script on standard input, or a file that Node is about to report as missing
  }
}

module.exports = (settings) => {
  if (!require("worker_threads").isMainThread) return;
  if (process.env.PYTEST_CURRENT_TEST !== settings.pytestTest) return; // A pytest test started this process.
  if (process.env.FOREMERGE_NODE_WRAPPED) {
    delete process.env.FOREMERGE_NODE_WRAPPED;
    process.env.PATH = `${settings.bin}:${process.env.PATH}`;
  }
  const script = mainScript();
  for (const [pattern, adapter] of RUNNERS) {
    const match = pattern.exec(script);
    if (match && !process.env.FOREMERGE_NODE_TEST_PID) return require(adapter).attach(settings, match[1]);
  }
  require("./node_test.cjs").attach(settings);
};
