"""Records that are damaged, older, newer, or saved by another editor."""

import json
from pathlib import Path

import pytest

from tests.rig.world import write

pytestmark = pytest.mark.unproved

ORDER = ["clarify", "plan", "implement", "simplify", "review", "validate", "open-pr"]


def write_go_project(world, shelf, slug, state=None):
    """A project in the shape that the Go implementation writes."""
    worktree, moment = world.repo / ".worktrees" / f"dev_{slug}", "2026-01-05T10:35:07Z"
    manifest = {
        "slug": slug,
        "title": slug.title(),
        "repo": str(world.repo),
        "branch": f"dev/{slug}",
        "agent": "claude",
        "base_branch": "main",
        "start_sha": world.git("rev-parse", "HEAD"),
        "worktree": str(worktree),
        "status": "initialized" if shelf == "active" else "archived",
        "workflow": "deliver-pr",
        "phase": "plan",
        "created": moment,
        "updated": moment,
        "archived": None if shelf == "active" else moment,
        "pr": {"number": None, "url": None, "ci_status": None},
        "phases_completed": ["init"],
    }
    files = {"manifest.json": json.dumps(manifest), "task.md": f"# Task\n\n{slug.title()}\n", "todos.md": "- [ ] x\n"}
    write(world.relay_home / "projects" / shelf / slug, files | ({"state.json": json.dumps(state)} if state else {}))
    if shelf == "active":
        world.git("worktree", "add", "-b", f"dev/{slug}", worktree)


def test_home_of_the_go_implementation_opens_whole(world):
    statuses = dict.fromkeys(sorted(ORDER), "pending") | {"clarify": "done", "plan": "in-progress"}
    phases = {name: {"status": status, "artifact": "x"} for name, status in statuses.items()}
    pull = {"number": 7, "url": "https://github.com/acme/widgets/pull/7"}
    write_go_project(world, "active", "retry", {"slug": "retry", "order": ORDER, "phases": phases, "pr": pull})
    write_go_project(world, "active", "stateless")
    write_go_project(world, "archived", "old")
    write_go_project(world, "archived", "stateless")
    listed = world.json("status")
    assert [(view["phase"], view["pr"]) for view in listed["active"]] == [("plan", pull), ("clarify", None)]
    assert list(listed["active"][0]["phases"]) == ORDER and "old" in world.relay("--all").stdout

    world.relay("resume", "retry")
    project = world.project("retry").advance("review")
    manifest, state = (json.loads((project.dir / name).read_text()) for name in ("manifest.json", "state.json"))
    assert (manifest["format"], manifest["phases_completed"], manifest["pr"]["ci_status"]) == (1, ["init"], None)
    assert (state["slug"], state["phases"]["plan"]["artifact"], state["pr"]) == ("retry", "x", pull)
    assert manifest["port"]

    world.relay("archive", "stateless")
    world.relay("restore", "old")
    assert [view["slug"] for view in world.json("status")["archived"]] == ["stateless", "stateless-2"]
    assert "Phase: clarify" in world.relay("phase", "next", "-p", "old").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("manifest.json", "{", "is not valid JSON"),
        ("state.json", '{"order": 3}', "order"),
        ("state.json", b"\0\0\0", "is not UTF-8"),
        ("manifest.json", '{"format": 2}', "upgrade Relay"),
    ],
)
def test_damaged_record_is_named_and_kept_and_hides_no_other(world, name, content, message):
    damaged, sound = world.new("Damaged one"), world.new("Sound one")
    damaged.write(name, content)
    before = (damaged.dir / name).read_bytes()
    listing = world.relay("status", "--json")
    assert [view["slug"] for view in json.loads(listing.stdout)["active"]] == [sound.slug]
    for said in (listing.stderr, damaged.relay("ask", "Why?", code=1).stderr):
        assert str(damaged.dir / name) in said and message in said
    assert (damaged.dir / name).read_bytes() == before
    assert world.new("Damaged one", "-n", "again").slug == "again"


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_files_read_the_same_however_they_were_saved(world, encoding):
    def saved(text):
        return (("\ufeff" if encoding == "utf-16-be" else "") + text.replace("\n", "\r\n")).encode(encoding)

    config = json.loads((world.relay_home / "config.json").read_text()) | {"branch_prefix": "é/"}
    write(world.relay_home, {"config.json": saved(json.dumps(config, indent=1, ensure_ascii=False))})
    world.land({".relay.toml": saved('# Ours\nchecks = ["echo é"]\n')})
    project = world.new("Task", "--workflow", "quick").advance("review")
    finding = {"id": 1, "severity": "Critical", "status": "FIXED", "line": "3", "summary": "é"}
    project.write("review.json", saved(json.dumps({"head": project.git("rev-parse", "HEAD"), "findings": [finding]})))
    project.relay("phase", "done", "review")
    project.write("pr.md", saved("\n# Café\n\nOne.\nTwo.\n"))
    pull = project.publish()
    assert (pull.head, pull.title) == ("é/task", "Café") and pull.body.startswith("One.\nTwo.\n\n<!--")
    assert "| `echo é` |" in pull.body and "| 1 | critical | fixed |" in pull.body


@pytest.mark.slow
def test_unknown_key_in_a_nested_record_is_not_published_and_survives_a_rewrite(world):
    world.changes_code = True
    project = world.new("Retry", "-n", "retry", "--workflow", "quick").advance()
    project.relay("ask", "Which one?")
    world.relay("wrap", "-n", "Bot", "true")
    head = world.origin.commit("theirs", {"theirs.py": "x = 1\n"})
    pull = f"#{world.origin.open_pull('theirs', title='Theirs', by='contributor').number}"
    review = Path(world.json("review", pull, "--no-launch")["dir"])
    (team,) = world.relay_home.glob("teams/*.json")
    places = [
        (project.dir / "state.json", lambda state: state["questions"][0]),
        (project.dir / "state.json", lambda state: state["evidence"]["checks"][0]),
        (team, lambda roster: roster["members"]["bot"]),
        (review / "review.json", lambda record: record["rounds"][0]),
    ]
    of_the_proof = [
        (project.dir / "proof.json", lambda stored: stored["proof"]["lines"][0]),
        (project.dir / "proof.json", lambda stored: stored["proof"]["observations"][0]),
    ]
    for path, part in places + of_the_proof:
        stored = json.loads(path.read_text())
        part(stored)["from_later"] = True
        path.write_text(json.dumps(stored))

    printed = [world.json("status", "retry"), world.json("team", "status"), world.json("review", "status")]
    write(project.worktree, {"more.md": "so that the earlier check is of another tree, and is kept"})
    printed += [world.json("answer", "retry", "The first"), world.json("check", "-p", "retry")]
    assert printed[0]["questions"] and printed[1]["members"] and printed[2][0]["rounds"] and printed[4]["checks"]
    assert printed[0]["change"]["proof"]["lines"] and "from_later" not in json.dumps(printed)

    world.relay("wrap", "-n", "Other", "true")
    write(review, {"round.json": json.dumps({"head": head, "findings": []})})
    world.relay("review", "publish", pull)
    for path, part in places:
        assert "\n" in path.read_text(), "it was not rewritten"
        assert part(json.loads(path.read_text()))["from_later"]
