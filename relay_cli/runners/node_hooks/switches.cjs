// Judge many mutants for one start-up. Each is in the code already, behind a switch: $RELAY_MUTANT names the one that is on.
// They are listed in `mutants.json` in the folder $RELAY_MUTANTS, and each result is added to `judged` there.
"use strict";
const fs = require("fs");
const path = require("path");
const { describe } = require("./report.cjs");

const folder = process.env.RELAY_MUTANTS;
const { appendFileSync } = fs; // tests may replace it

// In the run with probes, say that this runner can do it.
function offer() {
  if (process.env.RELAY_PROBES) appendFileSync(path.join(process.env.RELAY_PROBES, "switches"), "");
}

// Each has its `number`, and its `tests` as { id, title }, and the likeliest of their `files`.
function mutants() {
  return JSON.parse(fs.readFileSync(path.join(folder, "mutants.json"), "utf8")).map((mutant) => {
    const tests = mutant.tests.map((id) => /^.*?::(.*)$/.exec(id)).map(([id, title]) => ({ id, title }));
    return { ...mutant, tests };
  });
}

// `failure` is { title, error }, or nothing if each test passed. Relay gives a mutant with no record a fresh process.
function record({ number, title, tests }, failure) {
  const said = failure ? { failed: failure.title, message: describe(failure.error) } : { passed: tests.map(({ id }) => id) };
  console.log(`\n${title}: ${failure ? `failed: ${said.failed}: ${said.message}` : "no test fails"}`);
  appendFileSync(path.join(folder, "judged"), `${JSON.stringify({ number, ...said })}\n`);
}

module.exports = { areWanted: Boolean(folder), offer, mutants, record };
