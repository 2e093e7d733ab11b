"""Proving what real packages changed from one release to the next, in CPU time, against their suites and other tools."""

import json
import resource
import subprocess
import sys
import tarfile

from tests.bench import Figure, typical
from tests.rig.world import RELAY, write

RELEASES = [("pyjwt", "2.10.0", "2.10.1"), ("more-itertools", "10.4.0", "10.5.0"), ("packaging", "24.0", "24.1")]
TOOLS = ("pytest==8.3.4", "pretend==1.0.9", "mutmut==3.3.1", "cryptography==44.0.0")
NODE_TOOLS = ("mocha@10.8.2", "@stryker-mutator/core@8.7.1", "@stryker-mutator/mocha-runner@8.7.1")
ADDED_TEST = "def test_version_is_text():\n    import packaging\n\n    assert isinstance(packaging.__version__, str)\n"
PYTHON = "def f{0}(a):\n    if a == {0}:\n        return 0\n    return a * 2\n\n\n"
PYTHON_TEST = "def test_f{0}():\n    assert (f{0}({0}), f{0}(-1)) == (0, -2)\n\n\n"
SCRIPT = "exports.f{0} = function (a) {{\n  if (a === {0}) return 0;\n  return a * 2;\n}};\n"
SCRIPT_TEST = "it('f{0}', () => require('assert').deepEqual([code.f{0}({0}), code.f{0}(-1)], [0, -2]));\n"


def timed(*argv, cwd, env=None, codes=(0,)):
    """A command's CPU time, with its children's, and its output."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode in codes, done.stdout[-2000:] + done.stderr[-2000:]
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout


class Repository:
    def __init__(self, world, name, check, old, new):
        self.world, self.folder, self.check = world, world.root / name, check
        world.git("init", self.folder, cwd=world.root)
        settings = {".relay.toml": f"checks = [{json.dumps(check)}]\n[worktree]\nsetup = []\n"}
        world.commit(old | settings, cwd=self.folder)
        world.git("switch", "-c", "topic", cwd=self.folder)
        world.commit(dict.fromkeys(old) | new, cwd=self.folder)

    def suite(self):
        env = self.world.env | {"PYTHONDONTWRITEBYTECODE": "1"}
        return timed("sh", "-c", self.check, cwd=self.folder, env=env)[0]

    def prove(self, files=None):
        if files:
            self.world.commit(files, cwd=self.folder)
        argv = [RELAY, "prove", "--base", "main", "--json"]
        seconds, output = timed(*argv, cwd=self.folder, env=self.world.env, codes=(0, 1))
        proof = json.loads(output)
        assert all(fact.get("cause") != "no time" for fact in proof["observations"]), proof
        return seconds, proof


def release(world, name, version):
    folder = world.root / f"{name}-{version}"
    options = ("--no-deps", f"--no-binary={name}", "--dest", folder)
    timed(sys.executable, "-m", "pip", "download", *options, f"{name}=={version}", cwd=world.root)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        files = {m.name.partition("/")[2]: archive.extractfile(m).read() for m in archive if m.isfile()}
    return {path: text for path, text in files.items() if "PKG-INFO" not in path and ".egg-info/" not in path}


def functions(shape, count):
    return "".join(shape.format(number) for number in range(1, count + 1))


def mutants_in(proof):
    return sum(fact["fact"] == "broken" for fact in proof["observations"])


def figures(world):
    timed(sys.executable, "-m", "venv", tools := world.root / "tools", cwd=world.root)
    timed(tools / "bin/pip", "install", *TOOLS, cwd=world.root)
    pytest = f"PYTHONPATH=src:.:$PYTHONPATH {tools}/bin/python -m pytest -q -p no:cacheprovider -k 'not sslcontext'"  # those two call a public server
    rounds = []
    for name, *versions in RELEASES:
        repository = Repository(world, name, pytest, *(release(world, name, version) for version in versions))
        rounds.append((first := repository.prove()[0], repository.suite()))
    rounds.sort(key=lambda each: each[0] / each[1])
    median = typical(rounds)
    yield Figure("a whole proof, against one run of the suite: median", median[0], 3, median[1], "s")
    yield Figure("the same: worst", rounds[-1][0], 6, rounds[-1][1], "s")
    yield Figure(
        "a proof after a commit that adds a test, against the first",
        repository.prove({"tests/test_added.py": ADDED_TEST})[0],
        0.3,
        first,
        "s",
    )
    logs = set(world.relay_home.glob("proofs/*/*/*.log"))
    repository.prove({"README.rst": "Read me.\n"})
    yield Figure(
        "test runs after a commit to docs", len(set(world.relay_home.glob("proofs/*/*/*.log")) - logs), 0, unit="runs"
    )
    yield from against_mutmut(world, tools, pytest)
    yield against_stryker(world)


def against_mutmut(world, tools, pytest):
    def new_functions(count):
        tests = f"from many import *\n\n\n{functions(PYTHON_TEST, count)}"
        new = {"src/many.py": functions(PYTHON, count), "tests/test_many.py": tests}
        return Repository(world, f"python{count}", pytest, {"README.md": ""}, new)

    few, _ = new_functions(10).prove()
    many, proof = (repository := new_functions(100)).prove()
    yield Figure("a proof of ten times the changed lines", many, 10, few, "s")
    write(repository.folder, {"setup.cfg": "[mutmut]\npaths_to_mutate=src/\ntests_dir=tests/\n"})
    seconds, _ = timed(tools / "bin/mutmut", "run", cwd=repository.folder)
    judged = len(json.loads((repository.folder / "mutants/src/many.py.meta").read_text())["exit_code_by_key"])
    yield Figure("time a mutant, against mutmut", 1000 * many / mutants_in(proof), 0.5, 1000 * seconds / judged)


def against_stryker(world):
    (tools := world.root / "node-tools").mkdir()
    timed("npm", "install", "--no-audit", "--no-fund", "--prefix", tools, *NODE_TOOLS, cwd=tools)
    new = {
        "code.js": functions(SCRIPT, 10),
        "test/code.js": f"const code = require('../code');\n{functions(SCRIPT_TEST, 10)}",
    }
    repository = Repository(world, "node", f"{tools}/node_modules/.bin/mocha", {"README.md": ""}, new)
    own, proof = repository.prove()
    write(tools, new)
    options = ("--testRunner", "mocha", "--mutate", "code.js", "--reporters", "json")
    seconds, _ = timed(tools / "node_modules/.bin/stryker", "run", *options, cwd=tools)
    judged = len(json.loads((tools / "reports/mutation/mutation.json").read_text())["files"]["code.js"]["mutants"])
    return Figure("time a mutant, against Stryker", 1000 * own / mutants_in(proof), 0.5, 1000 * seconds / judged)
