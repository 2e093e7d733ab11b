// What a runner leaves in $RELAY_NODE_REPORTS: NAME.folder holds the folder that it ran in, and NAME.json the results.
// A result with no title stands for a whole file.
"use strict";
const fs = require("fs");
const path = require("path");

const reports = process.env.RELAY_NODE_REPORTS;
const stem = reports && path.join(reports, `node-${Date.now()}-${process.pid}`);

// The test files that are wanted (none stands for all), those that are not, whether to stop at a failure,
// and whether to go on past a file that cannot load.
function selection() {
  return JSON.parse(fs.readFileSync(path.join(reports, "selection"), "utf8"));
}

// A runner that the tests themselves start is not one of the check's own.
function claim() {
  delete process.env.RELAY_NODE_REPORTS;
  fs.writeFileSync(`${stem}.folder`, process.cwd());
}

// For a runner that takes the chosen files in addition to those that its command names.
function noteThatItAddsFiles() {
  fs.writeFileSync(path.join(reports, "adds-files"), "");
}

// Anything can be thrown.
function describe(error) {
  return typeof error === "string" ? error : `${error.name}: ${error.message}`;
}

function save(results) {
  const described = results.map((result) => ({ ...result, error: result.error ? describe(result.error) : "" }));
  try {
    writeFileSync(`${stem}.json`, stringify(described));
  } catch (error) {
    // A test that gave up its rights must not fail for want of a report.
  }
}
const { writeFileSync } = fs; // tests may replace these two
const { stringify } = JSON;

module.exports = { selection, claim, noteThatItAddsFiles, describe, save };
