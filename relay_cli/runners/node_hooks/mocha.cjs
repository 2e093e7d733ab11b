// Have Mocha run once, on the chosen files. It takes one reporter only, so listen to the events that reporters get.
"use strict";
const fs = require("fs");
const path = require("path");
const { addOptions, dropFlags } = require("./options.cjs");
const { selection, claim, save } = require("./report.cjs");
const switches = require("./switches.cjs");

const { leftOut, mayStop, pastLoadErrors } = selection();
const results = [];
let isReporting = false;
let unloaded = 0;

// Not at the start, since Mocha may only start another Mocha with other options for Node.
function beginReport() {
  if (isReporting) return;
  isReporting = true;
  claim();
  process.on("exit", () => save(results));
}

// A file with no test in it may be one that sets the others up.
function isWanted(file) {
  return !(leftOut.includes(path.resolve(file)) && /\b(it|test|describe)\b[.\w]*\(/.test(fs.readFileSync(file, "utf8")));
}

function failedToLoad(instance, file, error) {
  beginReport();
  results.push({ file: path.resolve(file), fullName: "", status: "failed", error });
  if (!pastLoadErrors) throw error;
  console.error(error);
  unloaded += 1;
  // After an error inside `describe`, the next file's tests would go into that unfinished suite.
  instance.suite.suites = instance.suite.suites.filter((suite) => suite.file !== path.resolve(file));
  instance.ui(instance.options.ui);
}

// Mocha gives up at a file that it cannot load, and does not say which, so hand it one at a time.
function watchLoading({ prototype }) {
  const { loadFiles, loadFilesAsync } = prototype;
  prototype.loadFiles = function () {
    this.files = this.files.filter(isWanted);
    return loadFiles.apply(this, arguments);
  };
  if (!loadFilesAsync) return;
  prototype.loadFilesAsync = async function () {
    if (isReporting) return loadFilesAsync.apply(this, arguments); // a Mocha that the tests themselves made
    const files = this.files.filter(isWanted);
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, arguments).catch((error) => failedToLoad(this, file, error));
    }
    this.files = files;
  };
}

function watchTests({ prototype }) {
  const { emit } = prototype;
  const statuses = { pass: "passed", fail: "failed", pending: "pending" };
  let first;
  prototype.emit = function (event, test, error) {
    if (process.env.RELAY_PROBES && this === first && event === "test") {
      process.env.RELAY_TEST = `${test.file}::${test.fullTitle()}`; // for the probes in the changed code
    } else if (process.env.RELAY_PROBES && this === first && event === "test end") {
      delete process.env.RELAY_TEST;
    } else if (event === "start" && !first) {
      first = this;
      beginReport();
    } else if (this === first && event === "end") {
      this.failures += unloaded; // which becomes the exit code
    } else if (this === first && statuses[event]) {
      results.push({ file: test.file, fullName: test.fullTitle(), status: statuses[event], error });
    }
    return emit.apply(this, arguments);
  };
}

// In place of its one run, have Mocha run each mutant's tests.
function judgeMutants({ prototype }) {
  const { run } = prototype;

  function firstFailure(instance, number, tests) {
    const titles = new Set(tests.map(({ title }) => title));
    process.env.RELAY_MUTANT = number;
    instance.options.grep = Object.assign(/./, { test: (title) => titles.has(title) });
    return new Promise((resolve) => {
      let failure;
      const runner = run.call(instance, () => resolve(failure));
      runner.on("fail", (test, error) => {
        failure ||= { title: test.fullTitle(), error };
        runner.abort();
      });
    });
  }

  // The runs share one process. So a test must fail again by itself, after it has passed twice on the sound code.
  async function judge(instance) {
    for (const mutant of switches.mutants()) {
      const failure = await firstFailure(instance, mutant.number, mutant.tests);
      const alone = (on) => firstFailure(instance, on, [failure]);
      if (!failure || (!(await alone("")) && !(await alone("")) && (await alone(mutant.number)))) {
        switches.record(mutant, failure);
      }
    }
  }

  prototype.run = function () {
    prototype.run = run; // for a Mocha that the tests themselves make
    this.options.invert = false;
    this.cleanReferencesAfterRun(false).reporter(class {});
    judge(this).finally(() => process.exit());
  };
}

function mocha(folder) {
  dropFlags(/^(--watch|-w)$/);
  if (mayStop) addOptions("--bail");
  const Mocha = require(folder);
  watchLoading(Mocha);
  watchTests(Mocha.Runner);
  if (!Mocha.prototype.cleanReferencesAfterRun) return; // before 7.2, a test can run only once
  switches.offer();
  if (switches.areWanted) judgeMutants(Mocha);
}

module.exports = mocha;
