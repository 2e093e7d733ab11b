// Have Jest run once, on the chosen files. Its own report is the user's to ask for, so read the results as it adds them up.
"use strict";
const Module = require("module");
const { hasOption, addOptions, dropFlags } = require("./options.cjs");
const { selection, claim, noteThatItAddsFiles, save } = require("./report.cjs");

function resultsOf({ testFilePath: file, testResults: tests, testExecError, failureMessage }) {
  const results = tests.map(({ fullName, status, failureMessages }) => {
    return { file, fullName, status, error: failureMessages?.join("\n") };
  });
  if (!testExecError || tests.some(({ status }) => status === "failed")) return results;
  return [...results, { file, fullName: "", status: "failed", error: failureMessage }];
}

function watchResults() {
  const { _load: load } = Module;
  let results;
  Module._load = function (name) {
    const loaded = load.apply(this, arguments);
    if (name !== "@jest/test-result") return loaded;
    results ||= [];
    function addResult(total, ofFile) {
      results.push(...resultsOf(ofFile));
      return loaded.addResult(total, ofFile);
    }
    return { ...loaded, addResult };
  };
  process.on("exit", () => results && save(results));
}

function jest(...more) {
  if (hasOption(/^--(listTests|showConfig)/)) return;
  claim();
  noteThatItAddsFiles();
  dropFlags(/^--watch(All)?(=.*)?$/);
  addOptions(...more);
  const patterns = selection().only.map((file) => file.replace(/[^\w/-]/g, "\\$&"));
  const takesPaths = hasOption(/^--(runTestsByPath|findRelatedTests)/); // in place of patterns
  if (patterns.length && !takesPaths) process.argv.splice(2, 0, ...patterns, "--passWithNoTests");
  watchResults();
}

module.exports = jest;
