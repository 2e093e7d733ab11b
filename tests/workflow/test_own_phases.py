"""Phases and workflows that a repository defines."""

import pytest

from relay_cli.config import repo
from relay_cli.errors import RelayError
from tests.rig import author

SETTINGS = """\
checks = ["python3 test_client.py"]
workflow = "careful"
[workflows]
careful = ["design", "implement", "migrations", "review", "sign-off", "validate", "open-pr"]
notes-only = ["design"]
[phases.design]
prompt = "Sketch it."
gate = { file = "design.md" }
[phases.migrations]
skill = ".relay/skills/migrations"
gate = { run = "test -f UPGRADING.md" }
[phases.sign-off]
gate = { approval = true }
"""
FILES = {".relay.toml": SETTINGS, ".relay/skills/migrations/SKILL.md": "---\nname: migrations\n---\nWrite it.\n"}


@pytest.mark.slow
def test_each_gate_holds_lapses_and_shows_in_the_pull_request(world):
    world.land(FILES)
    listed = {each["name"]: each["default"] for each in world.json("workflows")["workflows"]}
    assert listed == {
        "deliver-pr": False,
        "quick": False,
        "thorough": False,
        "stack-ship": False,
        "careful": True,
        "notes-only": False,
    }
    project = world.new()
    world.land({".relay.toml": 'checks = ["python3 test_client.py"]', ".relay/skills/migrations/SKILL.md": None})
    assert "design.md is missing" in project.relay("phase", "done", "design", code=1).stderr
    project.write("design.md", "A loop.")
    project.relay("phase", "done", "design")
    project.commit({"a.txt": "a"})
    brief = project.relay("phase", "done", "implement").stdout
    assert "Write it." in (project.dir / author.field(brief, "Skill")).read_text()
    assert "`test -f UPGRADING.md` failed" in project.relay("phase", "done", "migrations", code=1).stderr
    project.commit({"UPGRADING.md": "x"})
    project.relay("phase", "done", "migrations")
    project.review()
    project.relay("phase", "done", "review")
    project.relay("phase", "done", "sign-off", code=3)
    agent = {"RELAY_SESSION": project.slug}
    assert "only a person" in project.relay("answer", project.slug, "--approve", env=agent, code=1).stderr
    world.relay("answer", project.slug, "--approve")
    body = project.publish().body
    for line in ("**sign-off:** approved by a person", "`test -f UPGRADING.md` passed", "`design.md` was written"):
        assert line in body

    def due():
        return [name for name, phase in project.status()["phases"].items() if phase["status"] != "done"]

    project.git("rebase", "origin/main")
    assert due() == ["migrations", "validate", "open-pr"]
    project.relay("pr", "push")
    project.commit({"a.txt": "b"})
    assert due() == ["migrations", "review", "sign-off", "validate", "open-pr"]


@pytest.mark.agent
def test_headless_run_waits_for_the_approval_and_takes_feedback_back_to_implement(world):
    world.land(FILES)
    seen = []

    def work(brief):
        seen.append(phase := author.phase_of(brief))
        if phase == "implement" and "Say why" in brief:
            return author.commit("Explain", f"# Outages are brief.\n{author.CODE}")
        if phase == "design":
            return author.put(author.field(brief, "Write"), "A loop.")
        migrate = "touch UPGRADING.md && git add -A && git commit -q --allow-empty -m Migrate"
        return migrate if phase == "migrations" else author.work(brief)

    world.model.play(author.headless(work))
    world.relay(author.TASK, "--headless", code=3)
    world.relay("answer", author.SLUG, "Say why it retries", code=3)
    world.relay("answer", author.SLUG, "yes")
    assert seen[:7] == ["design", *["implement", "migrations", "review"] * 2] and len(world.origin.pulls) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'workflow = "carful"\n[workflows]\ncareful = ["plan"]',
            "workflow: unknown workflow carful: did you mean careful?",
        ),
        ('[workflows]\nw = ["implement", "reveiw"]', "workflows.w: unknown phase reveiw: did you mean review?"),
        ('[workflows]\nw = ["implement", "review", "open-pr"]', "workflows.w: validate must come before open-pr"),
        ('[workflows]\nw = ["plan", "plan"]', "workflows.w: plan is listed twice"),
        ("[workflows]\nw = []", "workflows.w: it has no phases"),
        ('[workflows]\nquick = ["plan"]', "workflows.quick: Relay has its own quick"),
        ('[phases.review]\nprompt = "x"', "phases.review: Relay has its own review"),
        ('[phases.a]\ngate = { run = "x", approval = true }', "phases.a.gate: give exactly one of"),
        ('[phases.a]\ngate = { file = "../x" }', "phases.a.gate: file: ../x must be a plain name"),
        ('[phases.a]\npromt = "x"', "phases.a: unknown key promt: did you mean prompt?"),
        ('[agents.review]\nchecks = "x"', "agents.review: unknown key checks: move it above"),
        ('[phases.a]\nskill = "../x"', "phases.a: ../x is outside the repository"),
    ],
)
def test_wrong_definition_names_the_file_and_key(text, message):
    with pytest.raises(RelayError) as error:
        repo.parse(text, ".relay.toml")
    assert f".relay.toml: {message}" in error.value.message
