"""Changing a project's requirements, and looking at its work."""

import json

import pytest

from tests.rig import author
from tests.rig.world import write

pytestmark = pytest.mark.unproved

QUICK = ("--workflow", "quick")


@pytest.mark.slow
def test_tell_after_the_pull_request_opened_carries_on_and_holds_the_change_to_it(world):
    briefs = []

    def work(brief):
        briefs.append(brief)
        if author.phase_of(brief) == "implement" and "criterion T1: Say why" in brief:
            claim = author.put(world.project(author.SLUG).dir / "criteria.json", '{"T1": {"reason": "A comment"}}')
            return f"{claim} && {author.commit('Explain', f'# Outages are brief.{chr(10)}{author.CODE}')}"
        return author.work(brief)

    world.model.play(author.headless(work))
    world.relay(author.TASK, "--headless", *QUICK)
    briefs.clear()
    world.relay("tell", author.SLUG, "Say why")
    assert [author.phase_of(brief) for brief in briefs] == ["implement", "review", "open-pr"]
    assert "T1: Say why" in briefs[1]
    (pull,) = world.origin.pulls
    assert "T1. Say why | A comment" in pull.body and pull.head_sha == world.git("rev-parse", f"relay/{author.SLUG}")


def test_tell_during_implement_cannot_be_missed(world):
    project = world.new("Task", *QUICK)
    project.relay("phase", "next")
    project.commit({"a.txt": "a"})
    for _ in range(2):
        world.relay("tell", project.slug, "Also b", "--no-launch")
    assert "T1: Also b" in project.relay("phase", "done", "implement", code=1).stderr
    assert project.dir.joinpath("task.md").read_text().count("Also b") == 1
    project.relay("phase", "done", "implement")
    assert "say what should change" in world.relay("tell", project.slug, " ", code=1).stderr
    assert "relay new tell users why" in world.relay("tell", "users", "why", code=1).stderr


@pytest.mark.slow
def test_status_diff_and_open_show_the_work(world):
    project = world.new("Task", *QUICK)
    assert "not launched" in world.relay("ls").stdout == world.relay("list").stdout
    assert "no review yet" in project.relay("diff", "--since-review", code=1).stderr
    assert "no pull request yet" in project.relay("open", code=1).stderr
    project.advance("review", {"a.txt": "a\n"}).review({"severity": "suggestion", "summary": "A name"})
    project.relay("phase", "done", "review")
    pull = project.publish()
    project.commit({"b.txt": "b\n"}, "Later")
    write(project.worktree, {"draft.txt": "c\n"})
    shown = world.relay("status", project.slug).stdout
    for words in (
        "3 files in 2 commits",
        "a.txt +1 -0",
        "F1 (suggestion, open): A name",
        "Later",
        "not committed: draft",
    ):
        assert words in shown
    assert [file["path"] for file in world.json("diff", "task", "--since-review")["files"]] == ["b.txt", "draft.txt"]
    assert "+a\n" in world.spawn("diff", "task").communicate()[0]
    assert world.relay("open", "task", env={"BROWSER": "true"}).stdout == f"{pull.url}\n"
    assert world.spawn("open", "task", "--editor", env={"EDITOR": "ls"}).communicate()[0].startswith("README.md\na.txt")


def test_status_stays_live(world):
    lines = world.spawn("status", "--watch", "--json").stdout
    assert json.loads(lines.readline())["active"] == []
    world.new("Task")
    assert json.loads(lines.readline())["active"][0]["slug"] == "task"


@pytest.mark.slow
def test_large_change_gets_every_phase_and_a_long_task_is_not_repeated(world):
    briefs = {}

    def work(brief):
        briefs[phase := author.phase_of(brief)] = brief
        if phase == "clarify":
            return author.put(author.field(brief, "Write"), "1. Retry.")
        return author.commit("Retry", "# A note\n" * 300 + author.CODE) if phase == "implement" else author.work(brief)

    world.model.play(author.headless(work))
    world.relay(f"{author.TASK}\n\n{'Background. ' * 50}", "--headless")
    assert list(briefs) == ["clarify", "plan", "implement", "simplify", "review", "validate", "open-pr"]
    assert [phase for phase, brief in briefs.items() if "Background. Background." in brief] == ["clarify", "review"]
