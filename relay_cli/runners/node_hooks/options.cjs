// Read and change the options that a runner was started with.
"use strict";

function hasOption(pattern) {
  return process.argv.slice(2).some((word) => pattern.test(word));
}

function addOptions(...options) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...options);
}

// A flag may have its value as the next word.
function dropFlags(pattern) {
  const isValue = (word, at) => /^(true|false)$/.test(word) && pattern.test(process.argv[at - 1]);
  process.argv = process.argv.filter((word, at) => !pattern.test(word) && !isValue(word, at));
}

module.exports = { hasOption, addOptions, dropFlags };
