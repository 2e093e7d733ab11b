// Node loads this into each process of a check. Where the process is a test runner, it leaves a report in
// $RELAY_NODE_REPORTS: NAME.folder holds the folder that it ran in, and NAME.json the results in Jest's JSON format.
"use strict";
const fs = require("fs");
const path = require("path");

const reports = process.env.RELAY_NODE_REPORTS;
const stem = reports && path.join(reports, `node-${Date.now()}-${process.pid}`);

// The test files that are wanted (none stands for all), those that are not, and whether to stop at a failure.
function selection() {
  return JSON.parse(fs.readFileSync(path.join(reports, "selection"), "utf8"));
}

// A runner that the tests themselves start is not one of the check's own.
function claim() {
  delete process.env.RELAY_NODE_REPORTS;
  fs.writeFileSync(`${stem}.folder`, process.cwd());
}

function save(results) {
  const testResults = results.map(({ file, fullName, status, error }) => ({
    name: file || "",
    assertionResults: [{ fullName, status, failureMessages: error ? [`${error.name}: ${error.message}`] : [] }],
  }));
  try {
    writeFileSync(`${stem}.json`, stringify({ testResults }));
  } catch (error) {
    // A test that gave up its rights must not fail for want of a report.
  }
}
const { writeFileSync } = fs; // tests may replace these two
const { stringify } = JSON;

function hasOption(pattern) {
  return process.argv.slice(2).some((word) => pattern.test(word));
}

function addOptions(...options) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

function dropOptions(pattern) {
  process.argv = process.argv.filter((word) => !pattern.test(word));
}

function jest(...more) {
  claim();
  dropOptions(/^--watch(All)?(=.*)?$/);
  addOptions(...more);
  const patterns = selection().only.map((file) => file.replace(/[^\w/-]/g, "\\$&"));
  if (patterns.length) process.argv.splice(2, 0, ...patterns, "--passWithNoTests");
  if (!hasOption(/^--(json|outputFile|output-file|listTests|showConfig)/)) {
    addOptions("--json", `--outputFile=${stem}.json`);
  }
}

function vitest() {
  if (hasOption(/^(bench|list|init)$/)) return;
  claim();
  dropOptions(/^(--watch|-w|watch|dev)$/);
  if (!hasOption(/^(--)?run$/)) addOptions("--run");
  if (selection().only.length) addOptions("--passWithNoTests=true", ...selection().only);
  if (hasOption(/^--(outputFile|reporter=json)|^json$/)) return;
  if (!hasOption(/^--reporter/)) addOptions("--reporter=default");
  addOptions("--reporter=json", `--outputFile.json=${stem}.json`);
}

// Mocha takes one reporter only, so listen to the events that reporters get.
function mocha(folder) {
  dropOptions(/^(--watch|-w)$/);
  const Mocha = require(folder);
  const { leftOut, stopsEarly } = selection();
  if (stopsEarly) addOptions("--bail");
  for (const name of ["loadFiles", "loadFilesAsync"]) {
    const load = Mocha.prototype[name];
    if (!load) continue;
    Mocha.prototype[name] = function () {
      // A file with no test in it may be one that sets the others up.
      const holdsTests = (file) => /\b(it|test|describe)\b[.\w]*\(/.test(fs.readFileSync(file, "utf8"));
      this.files = this.files.filter((file) => !(leftOut.includes(path.resolve(file)) && holdsTests(file)));
      return load.apply(this, arguments);
    };
  }
  const { prototype } = Mocha.Runner;
  const { emit } = prototype;
  const statuses = { pass: "passed", fail: "failed", pending: "pending" };
  const results = [];
  let first;
  prototype.emit = function (event, test, error) {
    if (event === "start" && !first) {
      first = this;
      claim();
      process.on("exit", () => save(results));
    } else if (this === first && statuses[event]) {
      results.push({ file: test.file, fullName: test.fullTitle(), status: statuses[event], error });
    }
    return emit.apply(this, arguments);
  };
}

// `node --test` refuses a second reporter unless each has a destination, which a script's own seldom has. It runs
// each file in a process that sends its events up standard output, so read them as they pass.
function nodeTestFile() {
  if (selection().leftOut.includes(path.resolve(process.argv[1]))) process.exit(0);
  claim();
  const { deserialize } = require("v8");
  const HEADER = 6; // V8's mark, then the length
  const file = process.argv[1];
  const results = [];
  const titles = [];
  function note({ type, data }) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if ((type !== "test:pass" && type !== "test:fail") || data.details.type === "suite") return;
    const status = data.skip || data.todo ? "pending" : type === "test:pass" ? "passed" : "failed";
    // The error comes in a format of Node's own, in which its stack is plain text.
    const stack = /([A-Z][a-z]+Error)[^:\n]*: ([^\n]*)\n/.exec(Buffer.from(data.details.error || "").toString("latin1"));
    const error = stack && { name: stack[1], message: stack[2] };
    results.push({ file, fullName: [...titles.slice(0, data.nesting), data.name].join(" "), status, error });
  }
  const { write } = process.stdout;
  process.stdout.write = function (chunk) {
    try {
      if (Buffer.isBuffer(chunk) && chunk[0] === 0xff) note(deserialize(chunk.subarray(HEADER)));
    } catch (error) {
      // The test's own output.
    }
    return write.apply(this, arguments);
  };
  process.on("exit", (code) => {
    // As Node does, count the file itself if it has no tests or failed outside them.
    if (code ? !results.some(({ status }) => status === "failed") : !results.length) {
      results.push({ file, fullName: "", status: code ? "failed" : "passed" });
    }
    save(results);
  });
}

function start() {
  fs.appendFileSync(path.join(reports, "node-folders"), `${process.cwd()}\n`);
  if (process.env.NODE_TEST_CONTEXT === "child-v8") return nodeTestFile();
  const program = fs.realpathSync(process.argv[1]);
  const mochaProgram = /^(.*\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/.exec(program);
  if (mochaProgram) mocha(mochaProgram[1]);
  else if (/\/jest(-cli)?\/bin\/jest\.js$/.test(program)) jest();
  else if (/\/react-scripts\/scripts\/test\.js$/.test(program)) jest("--watchAll=false");
  else if (/\/vitest\/vitest\.mjs$/.test(program)) vitest();
}

try {
  if (reports && require("worker_threads").isMainThread) start();
} catch (error) {
  // Not a runner, or one that is laid out otherwise. The check then has no counts.
}
