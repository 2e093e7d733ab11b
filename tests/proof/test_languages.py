"""The experiments hold with each language's real runner."""

import json
from pathlib import Path

import pytest

from tests.proof.sample import facts
from tests.rig import toolchains
from tests.rig.world import SAMPLE


def node(runner, preamble):
    script = {"node": "node --test", "vitest": "vitest run"}.get(runner, runner)
    manifest = {
        "name": "w",
        "scripts": {"test": script},
        "devDependencies": {} if runner == "node" else toolchains.linked(runner),
    }
    head = f"{preamble}\nimport assert from 'node:assert';\nimport * as w from '../lib.js';\n"
    export = "export function"
    if runner == "jest":  # which loads only CommonJS unaided
        head, export = "const assert = require('assert');\nconst w = require('../lib.js');\n", "exports.NAME = function"
    else:
        manifest["type"] = "module"
    return {
        "files": {"package.json": json.dumps(manifest), "test/other.test.js": f"{head}it('other', () => {{}});\n"},
        "code": (
            "lib.js",
            "",
            lambda name, body: f"{export.replace('NAME', name)} {name}(n) {{\n  return {body};\n}}\n",
        ),
        "tests": (
            "test/lib.test.js",
            head,
            lambda name, call, want: (
                f"it('{name}', () => {{ const got = w.{call}; {f'assert.equal(got, {want});' if want else ''} }});\n"
            ),
            "",
        ),
    }


LANGUAGES = {
    "node": node("node", "import { it } from 'node:test';"),
    "mocha": node("mocha", ""),
    "jest": node("jest", ""),
    "vitest": node("vitest", "import { it } from 'vitest';"),
    "unittest": {
        "files": {"tests/__init__.py": ""},
        "code": ("lib.py", "", lambda name, body: f"def {name}(n):\n    return {body}\n"),
        "tests": (
            "tests/test_lib.py",
            "import unittest, lib\nclass T(unittest.TestCase):\n",
            lambda name, call, want: (
                f"    def test_{name}(self):\n        self.assertTrue(lib.{call} == {want or '0 or 1'})\n"
            ),
            "",
        ),
    },
    "go": {
        "files": {"go.mod": "module w\n\ngo 1.19\n"},
        "code": ("lib.go", "package w\n", lambda name, body: f"func {name}(n int) int {{\n\treturn {body}\n}}\n"),
        "tests": (
            "lib_test.go",
            'package w\nimport "testing"\n',
            lambda name, call, want: (
                f"func Test_{name}(t *testing.T) {{ if {call} != {want or '0 && false'} {{ t.Fail() }} }}\n"
            ),
            "",
        ),
    },
    "cargo": {
        "files": {"Cargo.toml": '[package]\nname = "w"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'},
        "code": ("src/lib.rs", "", lambda name, body: f"pub fn {name}(n: i32) -> i32 {{\n    {body}\n}}\n"),
        "tests": (
            "src/lib.rs",
            "#[cfg(test)]\nmod tests {\nuse super::*;\n",
            lambda name, call, want: f"#[test]\nfn {name}_works() {{ assert!({call} == {want or '0 || true'}); }}\n",
            "}\n",
        ),
    },
}


def files(language, functions, tests):
    (code_path, code_head, function), (test_path, head, test, end) = language["code"], language["tests"]
    made = {code_path: code_head + "".join(function(*each) for each in functions.items())}
    return made | {test_path: made.get(test_path, "") + head + "".join(test(*each) for each in tests) + end}


def start(world, name):
    """Land inc(), which has a test, and dec(), which has none. Returns a function that commits a later state."""
    language = LANGUAGES[name]
    toolchains.add(world, *{name} & {"go", "cargo"})
    base = files(language, {"inc": "n + 1", "dec": "n - 1"}, [("inc", "inc(1)", 2)])
    world.land(dict.fromkeys(SAMPLE) | language["files"] | base | {".gitignore": "node_modules\ntarget\nCargo.lock\n"})
    world.git("switch", "-c", "topic")
    return lambda functions, tests, more=(): world.commit(files(language, functions, tests) | dict(more))


EDITED, EDITED_TESTS = {"inc": "n + 2", "dec": "n - 2"}, [("inc", "inc(1)", 3)]
ADDED, ADDED_TESTS = {"twice": "n * 2", "half": "n / 2"}, [("twice", "twice(2)", 4), ("half", "half(2)", None)]
INVERTED_FILTER = {  # in TypeScript, which only Vitest loads unaided. Its test only asks for a result
    "orders.ts": "export function paid(orders: Order[]): Order[] {\n  return orders.filter((order) => !order.isPaid);\n}\n",
    "test/orders.test.ts": (
        "import { expect, it } from 'vitest';\nimport { paid } from '../orders';\n"
        "it('paid', () => { expect(paid([{ isPaid: true }])).toBeDefined(); });\n"
    ),
}


@pytest.mark.parametrize("name", ["node", "mocha", "jest", "vitest", "unittest"])
@pytest.mark.slow
def test_edited_and_new_functions_get_their_doubts_with_a_real_runner(world, name):
    typescript = INVERTED_FILTER if name == "vitest" else {}
    start(world, name)(EDITED | ADDED, EDITED_TESTS + ADDED_TESTS, typescript)
    proof = world.json("prove", "--yes", code=1)
    assert [doubt["kind"] for doubt in proof["doubts"]] == ["breaks", *["untested"] * (3 if typescript else 2)], proof
    assert "inc" in proof["doubts"][0]["tests"][0] and "1 test fails on the old code" in proof["proved"][1]
    shown = {doubt["text"]: doubt["shown"] for doubt in proof["doubts"][1:]}
    assert any("dec()" in text for text in shown), proof
    assert "Every test still passes when half() returns something else." in shown, proof
    if typescript:
        inverted = shown["Every test still passes when paid() returns something else."]
        assert inverted == ["+ return orders.filter((order) => !order.isPaid);"]
    assert {line["state"] for line in proof["lines"]} >= {"guarded", "untested"}
    (old,) = facts(proof, "old code")
    assert old["needs_new_code"] and all(function in str(old["unable"]) for function in ADDED), old


@pytest.mark.parametrize("name", ["go", "cargo"])
@pytest.mark.slow
def test_edited_and_then_new_functions_get_their_doubts_with_a_real_compiler(world, name):
    """It takes two proofs, as no test builds on the old code once one of them calls a new function."""
    commit = start(world, name)
    commit(EDITED, EDITED_TESTS)
    proof = world.json("prove", "--yes", code=1)
    assert [doubt["kind"] for doubt in proof["doubts"]] == ["breaks", "untested"], proof
    assert "inc" in proof["doubts"][0]["tests"][0] and "dec()" in proof["doubts"][1]["text"]
    assert "1 test fails on the old code" in proof["proved"][1]

    commit({"inc": "n + 1", "dec": "n - 1"} | ADDED, [("inc", "inc(1)", 2), *ADDED_TESTS])
    proof = world.json("prove", code=1)
    assert [doubt["text"] for doubt in proof["doubts"]] == ["Every test still passes when half() does nothing."], proof
    assert {line["state"] for line in proof["lines"]} >= {"guarded", "untested"}
    assert "cannot run on the old code" in proof["notes"][0]


SWITCHED = """\
export function fee(n) {
  "use strict";
  if (n > 10 && n !== 13) return 0;
  return n * 2;
}
export const twice = (n) => n * 2;
const cache = new Map();
export function cached(n) {
  if (!cache.has(n)) {
    cache.set(n, n + 1);
  }
  return cache.get(n);
}
export function unchecked(n) {
  return n - 1;
}
const items = [];
export const add = (item) => items.push(item);
export function reset() {
  items.splice(0);
}
export const made = (n) => n + 1;
export const counted = (n) => n + 2;
function rate() {
  return 3;
}
export const RATE = rate();
"""
SWITCHED_TESTS = """\
let runs = 0, hasBegun = false;
it('fee', () => assert.deepEqual([w.fee(11), w.fee(2)], [0, 4]));
it('twice', () => assert.equal(w.twice(2), 4));
it('fills the cache', () => { hasBegun = true; w.cached(1); });
it('reads the cache', () => assert.equal(w.cached(1), 2));
it('needs an earlier test', () => { w.unchecked(1); assert.ok(hasBegun); });
it('passes every other time', () => { w.unchecked(1); assert.ok(++runs % 2); });
it('resets', () => { w.reset(); assert.equal(w.add(1), 1); });
it('leaves a folder', async () => { (await import('node:fs')).mkdirSync('out'); w.made(1); w.counted(1); });
it('rate', () => assert.equal(w.RATE, 3));
"""
# Each takes away what the runner would need to go from one mutant to the next.
NO_SWITCHES = {
    "mocha": {".mocharc.json": '{"parallel": true, "jobs": 2}'},
    "vitest": {"vitest.config.js": "export default { test: { isolate: false } };\n"},
}


def mutants(world, name, code, tests, settings=()):
    """What became of the mutants of new code with new tests, under one runner."""
    language = LANGUAGES[name]
    world.git("switch", "main")
    # Each fresh process would otherwise start npm too.
    direct = {".relay.toml": 'checks = ["node --test"]\n'} if name == "node" else {".relay.toml": ""}
    world.land(language["files"] | direct | dict(settings) | {"lib.js": "", ".gitignore": "node_modules\n"})
    world.git("switch", "-c", name)
    world.commit({"lib.js": code, "test/lib.test.js": language["tests"][1] + tests})
    return facts(world.json("prove", "--yes", code=None), "broken")


def caught_by_switch(found):
    return {fact["function"] for fact in found if Path(fact["log"]).name.startswith("switches")}


@pytest.mark.slow
@pytest.mark.long
def test_switches_and_fresh_processes_agree(world):
    def results(found):
        return [(fact["lines"], fact["kind"], fact["outcome"]) for fact in found]

    world.land(dict.fromkeys(SAMPLE))
    fresh = mutants(world, "node", SWITCHED, SWITCHED_TESTS)
    assert not caught_by_switch(fresh)
    assert {fact["outcome"] for fact in fresh if fact["function"] in ("unchecked", "reset", "counted")} == {"missed"}
    for name in NO_SWITCHES:
        switched = mutants(world, name, SWITCHED, SWITCHED_TESTS)
        assert results(switched) == results(fresh) and caught_by_switch(switched) >= {"fee", "twice"}, name


@pytest.mark.parametrize("name", NO_SWITCHES)
@pytest.mark.slow
def test_runner_that_cannot_switch_starts_for_each_mutant(world, name):
    world.land(dict.fromkeys(SAMPLE))
    code = "export const twice = (n) => n * 2;\nexport const half = (n) => n / 2;\n"  # one mutant gets no switch
    test = "it('both', () => assert.deepEqual([w.twice(2), w.half(2)], [4, 1]));\n"
    found = mutants(world, name, code, test, NO_SWITCHES[name])
    assert {fact["outcome"] for fact in found} == {"caught"} and not caught_by_switch(found)


@pytest.mark.slow
def test_file_that_jest_runs_only_when_chosen_and_that_always_fails_proves_nothing(world):
    jest = LANGUAGES["jest"]
    manifest = json.loads(jest["files"]["package.json"]) | {"scripts": {"test": "jest test/lib"}}
    base = files(jest, {"inc": "n + 1"}, [("inc", "inc(1)", 2)])
    world.land(dict.fromkeys(SAMPLE) | base | {"package.json": json.dumps(manifest), ".gitignore": "node_modules\n"})
    world.git("switch", "-c", "topic")
    change = files(jest, {"inc": "n * 2"}, [("inc", "inc(1)", 2), ("again", "inc(1)", 2)])
    world.commit(change | {"test/server.test.js": "it('server', () => { throw new Error('none'); });\n"})
    assert facts(world.json("prove", "--yes", code=1), "old code")[0]["failed"] == []
