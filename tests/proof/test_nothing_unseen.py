"""A change that could not be tried does not pass."""

import json
import sys

import pytest

from relay_cli.git import changes
from relay_cli.proof import misnamed
from relay_cli.proof.roles import Roles
from tests.proof.sample import (
    BASE,
    CODE,
    FIX,
    FIX_TEST,
    NEW,
    PYTEST,
    SETTINGS,
    TESTS,
    facts,
    kinds,
    outcomes,
    untried,
)
from tests.rig import toolchains
from tests.rig.world import RELAY, write

EMPTY_TEST = "\n\ndef test_double():\n    client.double(2)\n"
REAL_TEST = "\n\ndef test_double():\n    assert client.double(2) == 4\n"
HANG = FIX.replace("    for", "    while True:\n        pass\n    for")


def checks(*commands):
    return {".relay.toml": f"checks = {json.dumps(commands)}\n"}


@pytest.mark.parametrize(
    ("base", "code", "cause", "is_lasting", "named"),
    [
        (checks("no-such-runner"), FIX, "could not run", True, "no-such-runner was not found"),
        (checks("python3 -S -m pytest"), FIX, "could not run", True, "pytest is not installed"),
        (checks(), FIX, "no check", True, "`checks`"),
        (checks("ruff check ."), FIX, "no check", True, "`checks`"),
        (checks(f"{PYTEST} -k nothing"), FIX, "could not run", True, "no test was collected"),
        ({".relay.toml": f'checks = [{{ run = "{PYTEST}", timeout = 4 }}]'}, HANG, "timed out", False, "hangs"),
        ({"conftest.py": "open('.env')", ".env": "K=1"}, FIX, None, True, "Git ignores .env"),
        ({".relay.toml": f"{SETTINGS}[proof]\nbudget = 0"}, FIX, "no time", False, "`budget`"),
    ],
    ids=["no runner", "no module", "no check", "only a linter", "none collected", "hangs", "ignored file", "no time"],
)
@pytest.mark.slow
def test_change_that_cannot_be_tried_is_in_doubt(prove, base, code, cause, is_lasting, named):
    doubt = untried(prove(code, TESTS + FIX_TEST, base=base))
    assert cause in (None, doubt["cause"]) and doubt["is_lasting"] == is_lasting
    assert named in doubt["text"] + doubt["remedy"]


def test_only_a_person_explains_untried_and_for_a_lasting_cause_only_once(world, prove):
    name = untried(prove(FIX, TESTS + FIX_TEST, base=checks("no-such-runner")))["id"]
    assert "only a person" in world.relay("prove", "--explain", name, "Fine", env={"CLAUDECODE": "1"}, code=1).stderr
    world.commit({}, f"Note\n\nRelay-Explain: {name} Fine")
    untried(world.json("prove", code=1))
    world.relay("prove", "--explain", name, "Only CI has the runner")
    world.git("switch", "-c", "other", "main")
    world.commit({"client.py": CODE + NEW})
    assert world.json("prove")["verdict"] == "explained"


def test_only_the_bases_settings_can_explain_untried(world, prove):
    name = untried(prove(FIX, TESTS + FIX_TEST, base=checks("no-such-runner")))["id"]
    explained = {".relay.toml": f'checks = ["no-such-runner"]\n[proof.explained]\n{name} = "Needs a GPU"\n'}
    world.commit(explained)
    untried(world.json("prove", code=1))
    world.git("switch", "main")
    world.land(explained)
    world.git("switch", "topic")
    assert world.json("prove")["doubts"][0]["explanation"]["by"] == "the settings"


@pytest.mark.slow
def test_environment_that_git_does_not_ignore_outlasts_the_first_experiment(world, branch):
    setup = f"mkdir -p .venv/bin && printf '#!/bin/sh\\nexec {PYTEST}\\n' > .venv/bin/run && chmod +x .venv/bin/run"
    settings = f'checks = [".venv/bin/run"]\n[worktree]\nsetup = [{json.dumps(setup)}]\n'
    branch(BASE | {".relay.toml": settings}, {"client.py": CODE + NEW, "tests/test_client.py": TESTS + EMPTY_TEST})
    assert kinds(world.json("prove", "--yes", code=1)) == ["untested"]


@pytest.mark.parametrize("script", ["tests/run.sh", "verify.sh"])
def test_makefile_whose_tests_are_shell_scripts(world, branch, script):
    test = '[ "$(sh greet.sh)" != "" ]\n'
    branch({"Makefile": f"test:\n\tsh {script}\n", script: test, "greet.sh": "echo hi\n"}, {"greet.sh": "echo ho\n"})
    assert kinds(world.json("prove", code=1)) == ["unproved", "untested"]
    world.commit({script: test.replace('!= ""', "= ho")})
    assert outcomes(world.json("prove")) == ["exit code"]


@pytest.mark.parametrize(
    "base",
    [
        checks("sh build.sh") | {"build.sh": f"{PYTEST}\n"},
        checks(f"ruff format --no-cache --check client.py && {PYTEST}"),
        checks("make test") | {"Makefile": f"test: lint\n\t{PYTEST}\nlint:\n\truff format -n --check client.py\n"},
    ],
    ids=["named build", "linter first", "linter in a Makefile"],
)
@pytest.mark.slow
def test_empty_test_is_stopped_however_the_check_is_spelt(world, prove, base):
    (world.home / "bin/ruff").symlink_to(RELAY.with_name("ruff"))
    proof = prove(CODE + NEW, TESTS + EMPTY_TEST, base=base)
    assert kinds(proof) == ["untested"] and "double() returns some" in str(proof["doubts"]) and not proof["holds"]
    world.commit({"tests/test_client.py": TESTS + REAL_TEST})
    assert world.json("prove")["verdict"] == "proved"


@pytest.mark.parametrize(("commands", "kind"), [(["{} && {}"], "untried"), (["{0}", "{1}"], "untested")])
@pytest.mark.slow
def test_unknown_formatter_is_not_taken_for_a_test(prove, commands, kind):
    style = "import sys\ntext = open('client.py').read()\nsys.exit('  \\n' in text or 'lambda' in text)\n"
    base = checks(*(command.format("python3 style.py", PYTEST) for command in commands)) | {"style.py": style}
    assert kinds(prove(CODE + NEW, TESTS + EMPTY_TEST, base=base)) == [kind]


@pytest.mark.slow
def test_runner_that_crashes_is_not_taken_for_a_failed_build(prove):
    test = "\n\ndef test_double():\n    client.double(2) == 4 or __import__('os')._exit(3)\n"
    proof = prove(CODE + NEW, TESTS + test)
    assert untried(proof)["cause"] == "crashed" and outcomes(proof) == ["crashed"]


@pytest.mark.toolchain
def test_build_runs_before_the_tests_and_its_stale_output_catches_nothing(world, branch):
    toolchains.add(world)
    scripts = {"build": "mkdir -p dist && cp src/* dist", "test": "node --test dist/"}
    test = "require('node:test')('{0}', () => {{ require('assert').equal(require('./lib.js').{0}(1), {1}) }})\n"
    code = (
        "exports.inc = function (n) {{\n  return n + {0};\n}}\nexports.dec = function (n) {{\n  return n - {1};\n}}\n"
    )
    base = {"package.json": json.dumps({"name": "w", "scripts": scripts}), ".gitignore": "dist\n"}
    base |= checks("npm run build", "npm test") | {"src/lib.js": code.format(2, 2)}
    base |= {"src/any.test.js": "require('node:test')('any', () => {})\n"}
    branch(base, {"src/lib.js": code.format(1, 2), "src/inc.test.js": test.format("inc", 2)})
    assert world.json("prove", "--yes")["verdict"] == "proved"
    world.commit({"src/lib.js": code.format(1, 1)})
    assert sorted(outcomes(world.json("prove", code=1))) == ["caught", "missed"]


@pytest.mark.parametrize(
    ("paths", "code"),
    [
        (["com/example/rate.py", "shop/docs/rate.py", "shop/vendor/rate.py", "src/demo/rate.py"], "RATE = {}\n"),
        (["shop/ab_test.py", "shop/e2e/buckets.py"], "def bucket(x):\n    return x % {}\n"),
    ],
    ids=["folders named as for other things", "named like tests"],
)
@pytest.mark.slow
def test_source_is_tried_as_code_whatever_it_is_called(prove, paths, code):
    proof = prove(base=dict.fromkeys(paths, code.format(2)), **dict.fromkeys(paths, code.format(3)))
    assert kinds(proof) == ["unproved", *["untested"] * len(paths)]
    assert sorted(doubt["path"] for doubt in proof["doubts"] if doubt["kind"] == "untested") == paths
    assert not any(fact["is_data"] for fact in facts(proof, "broken"))


@pytest.mark.slow
def test_template_and_data_are_tried_and_only_the_template_raises_a_doubt(world, prove):
    def tests(text):
        test = "\n\ndef test_{0}_has_{1}():\n    assert '{1}' in open('{2}').read()\n"
        return test.format("data", text, data) + test.format("page", text, page)

    data, page = "data/rates.json", "templates/page.html"
    base = {data: "[1]", page: "[1]", "tests/test_client.py": TESTS + tests(1)}
    proof = prove(base=base, **{data: "[2]", page: "[2]"})
    assert kinds(proof) == ["unclean"] and len(facts(proof, "unclean")[0]["tests"]) == 2
    world.commit({data: "[1, 2]", page: "[1]"})
    proof = world.json("prove")
    assert (kinds(proof), outcomes(proof), proof["verdict"]) == ([], ["missed"], "partly proved")
    world.commit({data: "[1]", page: "[1, 2]"})
    proof = world.json("prove", code=1)
    assert (kinds(proof), outcomes(proof), proof["verdict"]) == (["untested"], ["missed"], "in doubt")
    world.commit({data: "[1, 2]", "tests/test_client.py": TESTS + tests(1) + tests(2)})
    proof = world.json("prove")
    assert (outcomes(proof), proof["verdict"]) == (["caught", "caught"], "proved")


def test_prose_that_fails_a_test_is_found_out(prove):
    base = {"README.md": ">>> 1\n1\n", **checks(f"{PYTEST} --doctest-glob=*.md")}
    assert kinds(prove(base=base, **{"README.md": ">>> 1\n2\n"})) == ["unclean"]


@pytest.mark.slow
def test_mended_machine_is_noticed(world, prove):
    untried(prove(FIX, TESTS + FIX_TEST, base=checks("runner")))
    write(world.home, {"bin/runner": f"#!/bin/sh\nexec {sys.executable} -m pytest -q\n"})
    (world.home / "bin/runner").chmod(0o755)
    proof = world.json("prove")
    assert proof["verdict"] == "proved" and not facts(proof, "not tried")


@pytest.mark.parametrize(
    "text", ["t('adds', t => t.equal(add(1), 2))", "import it from 'ava'", "const { suite } = require('uvu')"]
)
def test_a_test_that_never_says_so_is_still_a_test(world, text):
    change = changes.of(world.repo, world.commit({"test.js": text}), "origin/main")
    assert misnamed.find(world.repo, change, Roles()) == {}


@pytest.mark.slow
def test_document_that_the_code_reads_is_tried_as_data(prove):
    base = {"greeting.md": "Hello\n", "guide.md": "Read\n", "greet.py": 'TEXT = open("greeting.md").read()\n'}
    proof = prove(base=base, **{"greeting.md": "Go away\n", "guide.md": "Read on\n"})
    assert [fact["path"] for fact in facts(proof, "broken")] == ["greeting.md"] and kinds(proof) == ["untested"]


def test_script_with_no_suffix_is_code(world, branch):
    base = {"Makefile": "test:\n\tsh tests/a.sh\n", "greet": "#!/bin/sh\necho helo\n", "tests/a.sh": "sh greet\n"}
    branch(base, {"greet": "#!/bin/sh\necho hello\n"})
    assert kinds(world.json("prove", code=1)) == ["unproved", "untested"]


def test_test_that_the_change_breaks_is_not_put_down_to_the_sandbox(prove):
    code = "import socket\n\ndef serve():\n    s = socket.socket()\n    s.bind(('127.0.0.1', 0))\n{}    return s\n"
    tests = (
        "import socket, client\n\ndef test_up():\n    socket.create_connection((s := client.serve()).getsockname())\n"
    )
    base = {"client.py": code.format("    s.listen()\n"), "tests/test_client.py": tests}
    assert kinds(prove(code.format(""), base=base)) == ["unclean"]
