// Have Vitest run once, on the chosen files, and write its report.
"use strict";
const { hasOption, addOptions, dropOptions } = require("./options.cjs");
const { stem, selection, claim } = require("./report.cjs");

function vitest() {
  if (hasOption(/^(bench|list|init)$/)) return;
  claim();
  dropOptions(/^(--watch|-w|watch|dev)$/);
  if (!hasOption(/^(--)?run$/)) addOptions("--run");
  const { only } = selection();
  if (only.length) {
    // Vitest refuses an option that is given twice, and would take a file for the value of a bare one before it.
    const own = /^--(no-)?(passWithNoTests|pass-with-no-tests)(=.*)?$/;
    process.argv = process.argv.filter((word, at, all) => !(/^(true|false)$/.test(word) && own.test(all[at - 1])));
    dropOptions(own);
    addOptions("--passWithNoTests=true", ...only);
  }
  if (hasOption(/^--(outputFile|reporter=json)|^json$/)) return;
  if (!hasOption(/^--reporter/)) addOptions("--reporter=default");
  addOptions("--reporter=json", `--outputFile.json=${stem}.json`);
}

module.exports = vitest;
