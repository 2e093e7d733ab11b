"""Moving a branch keeps its whole change, whichever commits carry it, and the files that git does not track."""

import subprocess

import pytest

from relay_cli.checkouts import leftovers
from relay_cli.errors import RelayError
from relay_cli.git import rebases
from tests.rig.world import write

LINES = "".join(f"{number}\n" for number in range(20))


class Branch:
    """The branch `work`, checked out in the user's clone."""

    def __init__(self, world):
        self.world, self.git, self.said = world, world.git, []
        world.commit({"shared": LINES})
        self.git("switch", "-c", "work")

    def commit_on(self, branch, files):
        self.git("switch", branch)
        self.world.commit(files, f"On {branch}")
        self.git("switch", "work")

    def merge(self, *branches, edits):
        subprocess.run(["git", "merge", "--no-commit", "--no-ff", *branches], cwd=self.world.repo, capture_output=True)
        return self.world.commit(edits, "Merge")

    def rebase(self):
        return rebases.onto(self.world.repo, "main", self.git("merge-base", "main", "work"), self.said.append)

    def change(self):
        names = self.git("diff", "--name-only", "main", "work").split()
        return {name: (path.read_text() if (path := self.world.repo / name).exists() else None) for name in names}


@pytest.fixture
def branch(world, monkeypatch):
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    return Branch(world)


@pytest.mark.parametrize("others", [(), ("side",)], ids=["merge", "octopus"])
def test_edits_made_in_a_merge_survive_and_the_old_tip_has_a_ref(world, branch, others):
    world.git("config", "rebase.missingCommitsCheck", "error")
    world.git("branch", "side")
    branch.commit_on("side", {"side": "x"})
    world.commit({"own": "1"}, "Own")
    branch.commit_on("main", {"first": "x"})
    branch.merge("main", *others, edits={"added": "in the merge", "README.md": None})
    tip, before = world.commit({"added": "later"}, "Later"), branch.change()
    branch.commit_on("main", {"second": "x"})
    assert branch.rebase() and branch.change() == before
    assert {"Own", "Later"} < set(world.git("log", "--format=%s", "main..").split("\n"))
    assert tip in world.git("for-each-ref", "refs/relay/saved")


def test_conflict_that_a_merge_resolved_does_not_come_back(world, branch):
    world.commit({"shared": LINES.replace("3\n", "ours\n", 1)}, "Own")
    branch.commit_on("main", {"shared": LINES.replace("3\n", "theirs\n", 1)})
    branch.merge("main", edits={"shared": (resolved := LINES.replace("3\n", "both\n", 1))})
    branch.commit_on("main", {"shared": LINES.replace("3\n", "theirs\n", 1) + "end\n"})
    branch.merge("main", edits={})
    branch.commit_on("main", {"newer": "x"})
    assert branch.rebase() and branch.change() == {"shared": f"{resolved}end\n"}
    assert world.git("log", "--format=%s, %an, %cn", "main..") == "Own, Test, Test"


def test_rebase_finished_by_hand_keeps_a_merges_edits_and_one_given_up_keeps_the_merge(world, branch):
    world.commit({"own": "ours"})
    branch.commit_on("main", {"first": "x"})
    tip = branch.merge("main", edits={"added": "in the merge"})
    branch.commit_on("main", {"own": "theirs"})
    assert not branch.rebase()
    world.git("rebase", "--abort")
    assert world.git("rev-parse", "HEAD") == tip and not branch.rebase()
    write(world.repo, {"own": "both"})
    world.git("add", "own")
    world.git("-c", "core.editor=true", "rebase", "--continue")
    assert branch.change() == {"own": "both", "added": "in the merge"}


@pytest.mark.parametrize("name", ["theirs", "own"])
def test_others_commits_are_taken_in_beside_an_unpushed_merge(world, branch, name):
    pushed = world.commit({"own": "1"})
    world.git("branch", "remote")
    branch.commit_on("remote", {name: "theirs"})
    branch.commit_on("main", {"first": "x"})
    branch.merge("main", edits={"own": "in the merge"})
    if not rebases.take_in(world.repo, world.git("rev-parse", "remote"), pushed, branch.said.append):
        world.git("checkout", "--ours", "own")
        world.git("add", "own")
        assert name == "own" and rebases.proceed(world.repo, branch.said.append)
    assert branch.change() == {name: "theirs"} | {"own": "in the merge"}
    world.git("merge-base", "--is-ancestor", "remote", "work")


def test_commits_that_the_base_has_squashed_do_not_conflict(world, branch):
    for files in ({"low": "1"}, {"low": "2"}, {"own": "x"}):
        world.commit(files)
    branch.commit_on("main", {"low": "2"})
    assert branch.rebase() and branch.change() == {"own": "x"}


def test_rebase_that_alters_the_change_is_undone(world, branch):
    tip = world.commit({"own": "x", "other": "x"})
    branch.commit_on("main", {"newer": "x"})
    hook = world.repo / ".git/hooks/post-rewrite"
    hook.write_text('#!/bin/sh\nrm "$0"; git rm -q own; git commit -qm Tidy\n')
    hook.chmod(0o755)
    with pytest.raises(RelayError, match="would alter what work does to own"):
        branch.rebase()
    assert (world.git("rev-parse", "HEAD"), world.git("status", "--porcelain")) == (tip, "")


def test_ignored_files_that_a_rebase_writes_over_are_put_back_or_saved(world, branch):
    world.commit({"local.db": "committed by mistake"})
    world.commit({"local.db": None, ".gitignore": "local.*\n"})
    branch.commit_on("main", {"local.ini": "everyone's"})
    write(world.repo, {"local.db": "my data", "local.ini": "my settings"})
    assert branch.rebase() and (world.repo / "local.db").read_text() == "my data"
    (saved,) = (world.repo / ".git").rglob("local.*")
    assert saved.read_text() == "my settings" and str(saved.parent) in branch.said[0]


def test_edit_that_git_was_told_to_overlook_is_saved_when_a_rebase_is_given_up(world, branch):
    world.commit({"own": "ours"})
    branch.commit_on("main", {"own": "theirs"})
    world.git("update-index", "--assume-unchanged", "shared")
    write(world.repo, {"shared": "mine"})
    assert not branch.rebase()
    rebases.undo(world.repo, "work", branch.said.append)
    assert world.git("show", f"{branch.said[0].split()[-1].rstrip('^')}:shared") == "mine"


def test_files_written_while_an_install_runs_are_saved_before_it_is_tidied_away(world, branch):
    with leftovers.undone(world.repo, None, branch.said.append):
        write(world.repo, {"shared": "edited", "idea": "new"})
    ref = branch.said[0].split()[-1]
    assert [world.git("show", f"{ref}:{name}") for name in ("shared", "idea")] == ["edited", "new"]
    assert world.git("status", "--porcelain") == ""
