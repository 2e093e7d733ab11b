// Have Vitest run once, on the chosen files. A reporter on the command line would replace those of the user's
// settings, so read the results from Vitest's own state.
"use strict";
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const { hasOption, addOptions, dropFlags } = require("./options.cjs");
const { selection, claim, save } = require("./report.cjs");

const STATUSES = { pass: "passed", fail: "failed" };

function* resultsOf(file, task, titles) {
  const status = STATUSES[task.result?.state] || "pending";
  const own = { file, fullName: titles.join(" "), status, reason: task.result?.note, error: task.result?.errors?.[0] };
  if (!task.tasks) return yield own;
  for (const inner of task.tasks) yield* resultsOf(file, inner, [...titles, inner.name]);
  if (own.error) yield { ...own, fullName: "" }; // from outside any test
}

// Vitest names the file that holds its reporters anew in each release.
function reportersFile(folder) {
  const places = ["chunks", "vendor"].map((name) => path.join(folder, "dist", name)).filter(fs.existsSync);
  const files = places.flatMap((place) => fs.readdirSync(place).map((name) => path.join(place, name)));
  const candidates = files.filter((file) => /\/(index|reporters)\.[^/]*js$/.test(file));
  return candidates.find((file) => /^const ReportersMap\b/m.test(fs.readFileSync(file, "utf8")));
}

// Each reporter is handed the running Vitest.
function watchResults(exported) {
  let state;
  const report = () => save(state.getFiles().flatMap((file) => [...resultsOf(file.filepath, file, [])]));
  for (const { prototype } of Object.values(exported).filter((each) => each?.prototype?.onInit)) {
    const { onInit } = prototype;
    prototype.onInit = function (running) {
      if (!state) process.on("exit", report);
      state ||= running.state;
      return onInit.apply(this, arguments);
    };
  }
}

function vitest(folder) {
  if (/^(bench|list|init)$/.test(process.argv[2])) return;
  claim();
  dropFlags(/^(--watch(=.*)?|-w)$/);
  if (!hasOption(/^--run(=.*)?$/)) addOptions("--run"); // which also overrules the commands `watch` and `dev`
  const { only } = selection();
  if (only.length) {
    // Vitest refuses an option that is given twice, and would take a file for the value of a bare one before it.
    dropFlags(/^--(no-)?(passWithNoTests|pass-with-no-tests)(=.*)?$/);
    addOptions("--passWithNoTests=true", ...only);
  }
  const reporters = pathToFileURL(reportersFile(folder));
  process.nextTick(() => import(reporters).then(watchResults).catch(() => {})); // the check then has no counts
}

module.exports = vitest;
