// Have Jest run once, on the chosen files, and write its report.
"use strict";
const { hasOption, addOptions, dropOptions } = require("./options.cjs");
const { stem, selection, claim } = require("./report.cjs");

function jest(...more) {
  claim();
  dropOptions(/^--watch(All)?(=.*)?$/);
  addOptions(...more);
  const patterns = selection().only.map((file) => file.replace(/[^\w/-]/g, "\\$&"));
  const takesPaths = hasOption(/^--(runTestsByPath|findRelatedTests)/); // in place of patterns
  if (patterns.length && !takesPaths) process.argv.splice(2, 0, ...patterns, "--passWithNoTests");
  if (!hasOption(/^--(json|outputFile|output-file|listTests|showConfig)/)) {
    addOptions("--json", `--outputFile=${stem}.json`);
  }
}

module.exports = jest;
