// `node --test` refuses a second reporter unless each has a destination, which a script's own seldom has. It runs
// each file in a process that sends its events up standard output, so read them as they pass.
"use strict";
const path = require("path");
const { deserialize } = require("v8");
const { selection, claim, save } = require("./report.cjs");

const HEADER = 6; // V8's mark, then the length
const THROWN_VALUE = 1; // the kind of something thrown that is not an Error

// An error comes in a format of Node's own: a byte for its kind, then what V8 makes of its properties' descriptors.
function errorOf(sent) {
  try {
    if (sent[0] === THROWN_VALUE) return String(deserialize(sent.subarray(1)));
    const { constructor, properties } = deserialize(sent.subarray(1));
    const { name, message, code, cause } = properties;
    const own = code?.value === "ERR_TEST_FAILURE" && errorOf(cause?.value); // Node wraps what the test threw
    return own || { name: name?.value || constructor, message: message.value };
  } catch (error) {
    return undefined; // There is none, or it is of another kind.
  }
}

function nodeTestFile() {
  if (selection().leftOut.includes(path.resolve(process.argv[1]))) process.exit(0);
  claim();
  const file = process.argv[1];
  const results = [];
  const titles = [];
  let outside; // the first error that no test caught
  function note({ type, data }) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") return;
    if (data.details.type === "suite") {
      outside ||= errorOf(data.details.error);
      return;
    }
    const status = data.skip || data.todo ? "pending" : type === "test:pass" ? "passed" : "failed";
    const fullName = [...titles.slice(0, data.nesting), data.name].join(" ");
    const reason = [data.skip, data.todo].find((given) => typeof given === "string");
    results.push({ file, fullName, status, reason, error: errorOf(data.details.error) });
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
  function report(code) {
    // As Node does, count the file itself if it has no tests or failed outside them.
    const counts = code ? !results.some(({ status }) => status === "failed") : !results.length;
    const whole = { file, fullName: "", status: code ? "failed" : "passed", error: code && outside };
    save(counts ? [...results, whole] : results);
  }
  process.on("exit", report);
  // If a file throws after it has declared a test, Node dies with no "exit" event.
  process.on("uncaughtExceptionMonitor", (error) => {
    outside ||= error;
    report(1);
  });
}

module.exports = nodeTestFile;
