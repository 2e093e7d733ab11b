// Have Vitest run once, on the chosen files. A reporter on the command line would replace those of the user's
// settings, so read the results from Vitest's own state.
"use strict";
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const { hasOption, addOptions, dropFlags } = require("./options.cjs");
const { selection, claim, noteThatItAddsFiles, save } = require("./report.cjs");
const switches = require("./switches.cjs");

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

// In place of its one run, have Vitest run each mutant's files. Each run has new workers, and only the build is kept.
function judgeMutants(running) {
  const { runFiles } = running;

  async function failures(number, specs) {
    for (const { project } of specs) project.config.env = { ...project.config.env, RELAY_MUTANT: number };
    await runFiles.call(running, specs, false);
    const files = running.state.getFiles(specs.map(({ moduleId }) => moduleId));
    const results = files.flatMap((file) => [...resultsOf(file.filepath, file, [])]);
    return results.filter(({ status }) => status === "failed");
  }

  // The runs share one checkout. So none may write a snapshot, and a test must still pass on the sound code at the end.
  running.runFiles = async (found) => {
    const every = found.filter(({ pool }) => pool !== "typescript");
    for (const { config } of [running, ...running.projects]) config.snapshotOptions.updateSnapshot = "none";
    const tried = new Map();
    for (const mutant of switches.mutants()) {
      const specs = every.filter(({ moduleId }) => mutant.files.some((file) => moduleId.endsWith(`/${file}`)));
      if (specs.length) tried.set(mutant, await failures(String(mutant.number), specs));
    }
    const unsound = await failures("", every);
    for (const [mutant, failed] of tried) {
      const own = failed.find(({ fullName }) => fullName && !unsound.some((test) => ["", fullName].includes(test.fullName)));
      if (own || !failed.length) switches.record(mutant, own && { title: own.fullName, error: own.error });
    }
    process.exit();
  };
}

// Each reporter is handed the running Vitest.
function watchResults(exported) {
  let state;
  const report = () => save(state.getFiles().flatMap((file) => [...resultsOf(file.filepath, file, [])]));
  for (const { prototype } of Object.values(exported).filter((each) => each?.prototype?.onInit)) {
    const { onInit } = prototype;
    prototype.onInit = function (running) {
      if (!state) {
        process.on("exit", report);
        const canSwitch = running.getModuleSpecifications && running.projects.every(({ config }) => config.isolate); // from 3.0
        if (canSwitch) switches.offer();
        if (canSwitch && switches.areWanted) judgeMutants(running);
      }
      state ||= running.state;
      return onInit.apply(this, arguments);
    };
  }
}

function vitest(folder) {
  if (/^(bench|list|init)$/.test(process.argv[2])) return;
  claim();
  noteThatItAddsFiles();
  dropFlags(/^(--watch(=.*)?|-w)$/);
  if (!hasOption(/^--run(=.*)?$/)) addOptions("--run"); // which also overrules the commands `watch` and `dev`
  if (switches.areWanted) dropFlags(/^--coverage(\.enabled)?(=.*)?$/);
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
