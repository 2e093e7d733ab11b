// Read and change the options that a runner was started with.
"use strict";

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

module.exports = { hasOption, addOptions, dropOptions };
