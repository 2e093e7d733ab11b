"""Flows without agents: each kind of step, routing, and resuming."""

import json
import random
import signal
import time
from collections import Counter

import pytest

from relay_cli.flows import templates
from tests.rig import flows
from tests.rig.flows import folder, handoff, ran, run, run_id
from tests.rig.world import wait_until, write

BRANCH = '"b": step.branch(run="exit {}", on_exit={{"0": "x", "1": "y", "2": "join", "3": "abort"}}), '
ARMS = '"x": mark("x"), "y": mark("y"), "x2": mark("x2", depends_on="x"), "join": mark("join", depends_on=["x2", "y"])'
FAN = '"p": step.parallel(branches=["a", "b"], on_all_complete="all", {}), "all": mark("all"), "b": mark("b", depends_on="a"), '
ROUTING = [
    ('"b": mark("b", depends_on="a"), "a": mark("a"), "c": mark("c")', "a b c", 0),
    ('"a": mark("a", 1), "b": mark("b")', "a", 1),
    ('"a": mark("a", 1, max_retries=2)', "a a a", 1),
    ('"a": mark("a", 1, on_fail="continue"), "b": mark("b", depends_on="a")', "a b", 0),
    ('"a": mark("a", 0, on_fail="h"), "b": mark("b", depends_on="a"), "h": mark("h")', "a b", 0),
    (
        '"a": mark("a", 1, on_fail="h"), "b": mark("b", depends_on="a"), "o": mark("o"), "h": mark("h"), '
        '"c": mark("c", depends_on=["b", "o"]), "j": mark("j", depends_on=["b", "h"])',
        "a o h j",
        0,
    ),
    ('"a": mark("a", 0, on_fail="c"), "b": mark("b", depends_on="a"), "c": mark("c", depends_on="b")', "a b c", 0),
    ('"a": mark("a", 1, on_fail="c"), "b": mark("b", depends_on="a"), "c": mark("c", depends_on="b")', "a c", 0),
    ('"a": mark("a", 4, on_exit={4: "x", "default": "y"}, max_retries=1), "x": mark("x"), "y": mark("y")', "a x", 0),
    ('"a": mark("a", 5, on_exit={4: "x", "default": "y"}), "x": mark("x"), "y": mark("y")', "a y", 0),
    ('"a": mark("a", 0, on_exit={"default": "abort"}), "b": mark("b")', "a b", 0),
    (BRANCH.format(0) + ARMS, "x x2 join", 0),
    (BRANCH.format(1) + ARMS, "y join", 0),
    (BRANCH.format(2) + ARMS, "join", 0),
    (BRANCH.format(3) + ARMS, "", 1),
    (BRANCH.format(9) + ARMS, "", 1),
    (FAN.format("") + '"a": mark("a"), "z": mark("z", depends_on="a")', "a b all z", 0),
    (FAN.format("") + '"a": mark("a", 1)', "a", 1),
    (FAN.format("") + '"a": mark("a", 1, on_fail="continue")', "a b", 0),
    (FAN.format('on_fail="h"') + '"a": mark("a", 1), "h": mark("h")', "a h", 0),
    ('"p": step.parallel(branches=["a", "h"]), "a": mark("a", on_fail="h"), "h": mark("h")', "a", 0),
    (
        '"n": step.script(run="echo 1", output={"handoff": "n"}), "a": mark("a", on_fail="h"), "h": mark("h"), '
        '"more": step.script(run="echo 2$N", env={"N": {"from": "n"}}, output={"handoff": "n", "artifact": None}), '
        '"h2": mark("h2", depends_on="h", env={"N": {"from": "n"}}), "z": mark("$N", env={"N": {"from": "n"}})',
        "a 21",
        0,
    ),
    ('"a": mark("a"), "end": step.terminal(message="Bye", exit_code=7), "b": mark("b")', "a", 7),
]
COUNTER = """step.script(
    run='echo {key} >> ran; echo $(( $(cat $RELAY_RUN_DIR/handoffs/n.json 2>/dev/null | tr -dc 0-9) + 1 )) | sed "s/.*/{{\\\\"n\\\\": &}}/"',
    output={{"handoff": "n"}})"""


def loop(cap, key="count"):
    body = f'"after": mark("after", env={{"N": {{"from": "n"}}}}), "count": {COUNTER.format(key=key)}'
    return f'"l": step.loop(body={{{body}}}, start="count", until={{"from": "n", "when": {{"n": 3}}}}, max_iterations={cap})'


@pytest.mark.slow
def test_routing(world):
    for steps, expected, code in ROUTING:
        run(world, steps, code=code)
        assert ran(world) == expected.split(), steps


@pytest.mark.slow
def test_mistakes_name_the_step_before_anything_runs(world):
    prompt = '"p": step.prompt(prompt_file="p.md", {})'
    body = '"l": step.loop(body={{{}}}, until={{"from": "n", "when": {{"n": 1}}}}, max_iterations=1)'
    for steps, message in (
        ('"a": mark("a", depends_on="b"), "b": mark("b", depends_on="a")', "in a cycle: a → b → a"),
        ('"a": mark("a", depends_on="frist")', "step a: unknown step frist: did you mean first?"),
        ('"a": mark("a", depend_on="first")', "step a: unknown key depend_on"),
        ('"a": mark("a", output={"artifact": "../x"})', "step a: output.artifact: ../x leaves"),
        ('"a": mark("a", env={"X": {"from": "handoff.no.x"}})', "step a: unknown handoff no"),
        ('"a": step.branch(run="true", on_exit={})', "step a: on_exit"),
        ('"a": step.parallel(branches=["first", "first"])', "step a: branches"),
        ('"a": step.parallel(branches=["first"], on_fail="continue")', "step a: on_fail"),
        ('"a": step.terminal(exit_code=256)', "step a: exit_code"),
        ('"a": step.prompt(prompt_file="none.md")', "step a: the prompt file"),
        (prompt.format(""), "step p: its template uses draft"),
        (
            '"d": mark("d", output={"handoff": "draft"}), '
            + prompt.format('context_from="draft", agent="codex", max_budget_usd=1'),
            "step p: Codex CLI cannot honour max_budget_usd",
        ),
        (body.format('"x": mark("x"), "y": mark("y")'), "step l: its body has several roots"),
        (body.format('"x": step.parallel(branches=["y"])'), "step x: the body of the loop l"),
        ('"a": step.script(run=["sleep", 1])', "step a: run[1]: Input should be a valid string"),
        ('"a": step.ask(questions=[{"id": "q", "kind": "yesno"}])', "step a: questions[0].kind: Input"),
        ('"a": step.ask(questions=[{"id": "q"}] * 2)', "step a: questions: two questions have the same id"),
        ('"a": step.ask(questions=[{"id": "q", "kind": "number", "default": "x"}])', "step a: the default of q"),
        ('"First": mark("a")', "step First: the step names first and First differ only in case"),
        ('"a": 1 / 0', "ZeroDivisionError"),
    ):
        said = run(world, f'"first": mark("first"), {steps}', files={"p.md": "{{draft.text}}"}, code=1).stderr
        assert message in said and ran(world) == [], said
    assert "input: count" in run(world, '"a": mark("a")', "--input", "count=many", code=1).stderr
    assert "did you mean topic" in run(world, '"a": mark("a")', "--input", "topci=x", code=1).stderr
    assert "no question is named x" in run(world, '"a": mark("a")', "--answer", "x=1", code=1).stderr
    assert not (world.repo / ".relay").exists()


def test_script_environment_output_and_time_limit(world):
    steps = """
        "a": step.script(run=["echo", '{"text": "a b", "x": 1}'], output={"handoff": "d", "schema": Draft}),
        "b": step.script(run="echo $T/$D/$N/$SECRET/${PWD##*/}", cwd=".git", output={"artifact": "out/b.txt"},
                         env={"T": {"from": "input.tags.1"}, "D": {"from": "handoff.d.text"}, "N": 3}),
        "c": step.script(run="echo $SECRET; cat $RELAY_RUN_DIR/out/b.txt"),
        "bad": step.script(run="echo nope", output={"handoff": "e", "schema": Draft}, on_fail="continue"),
        "odd": step.script(run=["printf", r'"\\377"'], output={"handoff": "f"}, on_fail="continue"),
        "unfit": step.script(run="echo {}", output={"schema": Draft}, on_fail="continue"),
        "slow": step.script(run="sleep 600 & sleep 600", timeout_ms=200),
    """
    result = run(world, steps, "--input", 'tags=["x", "y"]', env={"SECRET": "s3"}, code=1)
    assert handoff(world, result, "d") == {"text": "a b"}
    assert "c | s3\n  c | y/a b/3//.git\n" in result.stderr
    assert "bad: its output is not valid JSON" in result.stderr and "slow failed: timed out" in result.stderr
    assert "odd: its output is not UTF-8" in result.stderr and "unfit: its output: text: Field" in result.stderr
    wait_until(lambda: not world.processes())
    assert ".relay" not in world.git("status", "--porcelain")


def test_branches_run_at_once(world):
    meet = 'step.script(run="touch {}; until test -e {}; do sleep 0.01; done", timeout_ms={})'
    steps = '"p": step.parallel(branches=["a", "b"]), "a": {}, "b": {}'
    run(world, steps.format(meet.format("a", "b", 60_000), meet.format("b", "a", 60_000)))
    run(world, steps.format(meet.format("c", "d", 200), meet.format("d", "c", 200)), "--jobs", "1", code=1)


def test_loop_fails_at_its_cap_and_goes_on_when_that_is_raised(world):
    result = run(world, loop(2), code=1)
    assert "max_iterations (2)" in result.stderr and ran(world) == ["count", "after"] * 2
    flows.define(world, loop(5))
    world.relay("resume", run_id(result), cwd=world.home)
    assert ran(world) == ["count", "after"] and handoff(world, result, "n") == {"n": 3}
    flows.define(world, loop(5, "edited"))  # it meets no handoff of the earlier rounds, and its reader runs again
    world.relay("flow", "resume", run_id(result))
    assert ran(world) == ["edited", "after"] * 3


def test_resume_after_an_edit_keeps_what_did_not_change(world):
    steps = '"a": mark("a"), "b": mark("{}"), "c": mark("c", depends_on="b"), "d": mark("d", {})'
    result = run(world, steps.format("b", 1), code=1)
    flows.define(world, steps.format("B", 0))
    said = world.relay("resume", run_id(result)).stderr
    assert ran(world) == ["B", "c", "d"] and "b runs again" in said and "c runs again" in said
    (listed,) = world.json("flow", "runs")
    assert (listed["run_id"], listed["status"]) == (run_id(result), "ok")
    assert "└─▶ c" in world.relay("flow", "check", "flow.py").stdout


def test_two_resumes_cannot_both_proceed(world):
    result = run(world, '"a": step.script(run="test -e go && touch began && sleep 600")', code=1)
    write(world.repo, {"go": ""})
    world.spawn("resume", run_id(result))
    wait_until((world.repo / "began").exists)
    assert "going on in another process" in world.relay("resume", run_id(result), code=1).stderr


QUESTIONS = [
    {"id": "name"},
    {"id": "size", "kind": "number", "default": 2},
    {"id": "colour", "kind": "select", "options": ["red", "blue"]},
    {"id": "extras", "kind": "multiselect", "options": ["x", "y"]},
    {"id": "sure", "kind": "confirm"},
    {"id": "notes", "kind": "multiline", "default": ""},
]
ANSWERS = {"name": "Ann", "size": 2, "colour": "blue", "extras": ["x"], "sure": True, "notes": ""}


def test_ask_without_a_terminal_exits_3_and_takes_answers(world):
    steps = '"make": step.script(run="cat q.json", output={"handoff": "q"}), "form": step.ask(questions={"from": "q"})'
    result = run(world, steps, files={"q.json": json.dumps(QUESTIONS)}, code=3)
    assert "colour (select: red, blue)" in result.stderr
    answers = [f"--answer={pair}" for pair in ("name=Ann", "extras=x", "form.sure=yes")]
    assert "did you mean blue" in world.relay("resume", run_id(result), *answers, "--answer=colour=bleu", code=1).stderr
    answers.append("--answer=colour=blue")
    assert "did you mean size" in world.relay("resume", run_id(result), *answers, "--answer=sise=5", code=1).stderr
    world.relay("resume", run_id(result), *answers)
    assert handoff(world, result, "form") == ANSWERS


def test_asks_in_a_fan_out_and_a_loop_keep_their_answers_and_the_input(world):
    steps = """
        "p": step.parallel(branches=["a", "b"]),
        **{name: step.ask(questions=[{"id": "ok"}]) for name in "ab"},
        "l": step.loop(body={"c": step.ask(questions=[{"id": "ok"}]), "end": step.terminal(depends_on="c")},
                       until={"from": "c", "when": {"ok": "never"}}, max_iterations=2),
    """
    flows.define(world, steps)
    source = (world.repo / "flow.py").read_text().replace("import BaseModel", "import BaseModel, Field")
    write(world.repo, {"flow.py": source.replace("int = 1", 'int = Field(1, alias="n")')})
    result = world.relay("flow", "run", "flow.py", "--input=n=2", "--answer=b.ok=B", "--answer=c.ok=lost", code=3)
    assert "--answer a.ok=..." in result.stderr and "c.ok: not asked for" in result.stderr
    done = world.json("resume", run_id(result), "--answer=a.ok=A", "--answer=ok=C")
    assert done["handoffs"] == {name: {"ok": name.upper()} for name in "abc"}
    assert [each["status"] for each in world.json("runs", run_id(result))["runs"] if each["name"] == "l"] == ["ok"]


def test_ask_in_a_terminal(world):
    flows.define(world, f'"form": step.ask(questions={QUESTIONS})')
    pane = world.terminal("relay", "flow", "run", "flow.py")
    typed = (["Ann"], [], ["Down"], ["Space"], None, ["Escape"])
    for question, keys in zip(QUESTIONS, typed, strict=True):
        pane.wait_for(f"? {question['id']}")
        pane.keys(*(["y"] if keys is None else [*keys, "Enter"]))
    assert pane.wait_for_exit() == 0
    assert json.loads(next(world.repo.glob(".relay/runs/*/handoffs/form.json")).read_text()) == ANSWERS


@pytest.mark.slow
def test_killed_at_seeded_instants_it_ends_the_same_and_repeats_nothing_finished(world):
    steps = f"""
        {loop(5)},
        "p": step.parallel(branches=["x", "y", "z"], depends_on="l", on_all_complete="sum"),
        **{{name: step.script(run=f"echo {{name}} | tee -a ran", output={{"artifact": name}}) for name in "xyz"}},
        "sum": step.script(run="cd $RELAY_RUN_DIR; cat x y z handoffs/n.json", output={{"artifact": "sum"}}),
    """
    began = time.monotonic()
    expected = (folder(world, run(world, steps)) / "sum").read_text()
    seconds, dice, interrupted = time.monotonic() - began, random.Random(9), 0
    for _ in range(14):
        killed = run(world, steps, seconds=dice.uniform(0.3, 1) * seconds, code=None)
        if "Run " in killed.stderr:
            journal = folder(world, killed) / "journal.jsonl"
            finished = (
                [line for line in journal.read_text().splitlines() if '"stamp"' in line] if journal.exists() else []
            )
            again = world.relay("resume", run_id(killed)).stderr
            assert (folder(world, killed) / "sum").read_text() == expected
            assert again.count("kept from before") == len(finished) and again.count("▶") == 10 - len(finished)
            assert all(count <= 2 for name, count in Counter(ran(world)).items() if name in "xyz")
            interrupted += len(finished) < 10
    assert interrupted, "no kill landed inside a run"


def test_ctrl_c_names_the_command_that_goes_on(world):
    flows.define(world, '"a": mark("a"), "b": step.script(run="test -e began || { touch began; sleep 600; }")')
    process = world.spawn("flow", "run", "flow.py")
    wait_until((world.repo / "began").exists)
    process.send_signal(signal.SIGINT)
    world.relay(*process.communicate()[0].split("To go on: relay ")[1].split())
    assert ran(world) == ["a"] and world.json("runs")[0]["status"] == "ok"


CONFIRM = (
    '"ok": step.ask(questions=[{{"id": "go", "kind": "confirm"}}]{}), "publish": mark("publish", depends_on="ok"{})'
)


def test_no_ends_the_run_and_a_new_answer_resumes_it(world):
    result = run(world, CONFIRM.format("", ""), "--answer", "go=no", code=1)
    assert ran(world) == [] and "--answer go=yes" in result.stderr
    assert "test declined: step ok: the answer was no" in world.relay("runs", run_id(result)).stdout
    world.relay("resume", run_id(result), "--answer", "go=yes")
    assert ran(world) == ["publish"] and "the answer was no" not in world.relay("runs", run_id(result)).stdout
    for options in ((', on_no="continue"', ""), ("", ', env={"GO": {"from": "ok.go"}}')):
        run(world, CONFIRM.format(*options), "--answer", "go=no")
        assert ran(world) == ["publish"]


def test_answer_takes_up_a_run_that_stopped_at_a_slip_or_a_no(world):
    name = run_id(run(world, CONFIRM.format("", ""), code=3))
    assert "neither yes nor no" in world.relay("answer", name, "maybe", code=1).stderr
    assert "the answer was no, so the run stops here" in world.relay("answer", name, "no", code=1).stderr
    assert ran(world) == []
    assert "Done." in world.relay("answer", name, "--approve").stdout and ran(world) == ["publish"]
    assert "has no open question" in world.relay("answer", name, "no", code=1).stderr


def test_rerun_from_a_step(world):
    result = run(world, '"a": mark("a"), "b": mark("b"), "c": mark("c")')
    assert "did you mean b" in world.relay("resume", run_id(result), "--from", "bb", code=1).stderr
    world.relay("resume", run_id(result), "--from", "b")
    assert ran(world) == ["a", "b", "c", "b", "c"]


def test_check_finds_a_field_or_artifact_that_is_not_there(world):
    steps = """"a": step.script(run="true", output={"handoff": "draft", "schema": Draft, "artifact": "a.txt"}),
        "b": step.prompt(prompt_file="b.md", context_from="draft")"""
    for template, named in (("{{draft.txet}}", "txet"), ('{{artifact "b.txt"}}', "a.txt?"), ("{{log}}", "uses log")):
        flows.define(world, steps, {"b.md": template})
        assert named in world.relay("flow", "check", "flow.py", code=1).stderr
    flows.define(world, steps, {"b.md": "{{draft.text}} {{#each input.tags}}{{this}}{{else}}{{input.count}}{{/each}}"})
    world.relay("flow", "check", "flow.py")


def test_input_that_no_schema_requires_is_missed_before_the_first_step(world):
    steps = """"a": mark("a"), "stop": step.terminal(), "b": mark("b", env={"V": {"from": "input.version"}}),
        "c": step.prompt(prompt_file="c.md")"""
    template = r"input.prose {{! input.remark }} \{{input.escaped}} {{input.topic}} {{#each input.tags}}x{{/each}}"
    flows.define(world, steps, {"c.md": template})
    write(world.repo, {"flow.py": (world.repo / "flow.py").read_text().replace("input=Topic, ", "")})
    said = world.relay("flow", "run", "flow.py", "--input", "topic=cats").stderr
    assert said.partition("Run ")[0].splitlines() == [
        "warning: step b needs input.version, which was not given: add --input version=VALUE",
        "warning: step c needs input.tags, which was not given: add --input tags=VALUE",
    ]
    assert ran(world) == ["a"]


def test_text_lists_and_artifacts_reach_a_template(world):
    steps = """"a": step.script(run="echo two words", output={"handoff": "log", "artifact": "a.txt"}),
        "b": step.script(run="echo out; echo err >&2; exit 3", output={"handoff": "b", "format": "result"}, on_fail="continue")"""
    result = run(world, steps)
    values = {"input": {"tags": ["x", "y"]}} | {name: handoff(world, result, name) for name in ("log", "b")}
    template = '{{log}}|{{ input.tags }}|{{#unless b.passed}}{{b.output}}{{/unless}}|{{artifact "a.txt"}}'
    assert (
        templates.render(template, values, ["log", "b"], folder(world, result)) == "two words|x, y|out\nerr|two words\n"
    )


def test_script_runs_where_it_can_import_relay(world):
    write(world.repo, {"job.py": "import sys, relay_cli.sdk\nprint(sys.argv[1:])\nsys.exit(4)\n"})
    process = world.spawn("run", "job.py", "--help", "x")
    assert (process.communicate()[0], process.returncode) == ("['--help', 'x']\n", 4)
    assert "relay new run the tests" in world.relay("run", "the", "tests", code=2).stderr


@pytest.mark.slow
def test_script_that_prints_without_end_fills_neither_the_disk_nor_the_terminal(world):
    done = flows.run(world, '"loud": step.script(run="yes some line | head -c 40000000; echo The end; exit 4")', code=1)
    (log,) = flows.folder(world, done).rglob("*.log")
    assert log.stat().st_size <= 10_000_000 and len(done.stderr) < 1_000_000 and "exit code 4: The end" in done.stderr
    kept = flows.run(world, '"kept": step.script(run="yes", output={"handoff": "all"})', code=1)
    assert "its output is over 100 MB" in kept.stderr


def test_answer_from_an_agent_is_shown_as_relayed(world):
    run_id = flows.run_id(flows.run(world, '"q": step.ask(questions=[{"id": "ok", "kind": "confirm"}])', code=3))
    world.relay("resume", run_id, "--answer", "ok=yes", env={"CLAUDECODE": "1"})
    assert "(relayed by an agent)" in world.relay("runs", run_id).stdout


def test_slip_keeps_the_run_waiting_and_a_no_is_not_a_failure(world):
    fields = [{"id": "count", "kind": "number"}, {"id": "tags", "kind": "multiselect", "options": ["a, b", "c"]}]
    steps = f'"form": step.ask(questions={fields}), ' + CONFIRM.format(', depends_on="form"', "")
    result = run(world, steps, code=3)
    name, tags = run_id(result), ("--answer", 'tags=["a, b"]')
    assert "error: step form: count" in world.relay("answer", name, "--answer", "count=", *tags, code=1).stderr
    assert [need["kind"] for need in world.json()["waiting"]] == ["question"]
    world.relay("answer", name, "--answer", "count=2", *tags, code=3)
    assert flows.handoff(world, result, "form") == {"count": 2, "tags": ["a, b"]}
    world.relay("answer", name, "no", code=1)
    assert world.json("runs")[0]["status"] == "declined" and world.json()["waiting"] == []


def test_runs_shows_which_step_failed_and_where_its_log_is(world):
    steps = """"a": step.script(run="echo the cause; echo bye; exit 2", on_fail="end"),
        "end": step.terminal(message="Gave up", exit_code=1)"""
    name = run_id(run(world, steps, code=1))
    _, script, end = world.json("runs", name)["runs"]
    assert (script["status"], end["status"], end["error"]) == ("failed", "failed", "Gave up")
    assert "the cause" in (world.repo / script["log"]).read_text() and script["log"] in world.relay("runs", name).stdout
