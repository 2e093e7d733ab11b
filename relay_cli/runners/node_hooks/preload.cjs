// Node loads this into each process of a check. Where the process is a test runner, it loads that runner's hook.
"use strict";
const fs = require("fs");
const path = require("path");

const reports = process.env.RELAY_NODE_REPORTS;

function start() {
  fs.appendFileSync(path.join(reports, "node-folders"), `${process.cwd()}\n`);
  if (process.env.NODE_TEST_CONTEXT === "child-v8") return require("./node_test.cjs")();
  const program = fs.realpathSync(process.argv[1]);
  const mochaProgram = /^(.*\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/.exec(program);
  if (mochaProgram) require("./mocha.cjs")(mochaProgram[1]);
  else if (/\/jest(-cli)?\/bin\/jest\.js$/.test(program)) require("./jest.cjs")();
  else if (/\/react-scripts\/scripts\/test\.js$/.test(program)) require("./jest.cjs")("--watchAll=false");
  else if (/\/vitest\/vitest\.mjs$/.test(program)) require("./vitest.cjs")(path.dirname(program));
}

try {
  if (reports && require("worker_threads").isMainThread) start();
} catch (error) {
  // Not a runner, or one that is laid out otherwise. The check then has no counts.
}
