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

// `failureOf(number, tests)` gives a test that fails only with that mutant on, as { title, error }, or nothing.
// A test is { file, title }.
async function judge(failureOf) {
  for (const { number, title, tests } of JSON.parse(fs.readFileSync(path.join(folder, "mutants.json"), "utf8"))) {
    const places = tests.map((id) => /^(.*?)::(.*)$/.exec(id));
    const failure = await failureOf(String(number), places.map(([, file, title]) => ({ file, title })));
    const said = failure ? { failed: failure.title, message: describe(failure.error) } : { passed: tests };
    console.log(`\n${title}: ${failure ? `failed: ${said.failed}: ${said.message}` : "no test fails"}`);
    appendFileSync(path.join(folder, "judged"), `${JSON.stringify({ number, ...said })}\n`);
  }
}

module.exports = { areWanted: Boolean(folder), offer, judge };
