"""Archiving, restoring, sweeping and mending never lose work."""

import shutil

import pytest

from tests.rig.model import Say
from tests.rig.world import write

pytestmark = pytest.mark.unproved

QUICK = ("--workflow", "quick")


def swept(world, *args):
    return {entry["slug"]: entry["archived"] or entry["reason"] for entry in world.json("gc", *args)["projects"]}


def contents(project):
    files = {str(path): path.read_bytes() for path in project.worktree.rglob("*") if path.is_file()}
    return files, project.git("status", "--porcelain=v2", "--branch"), project.git("rev-parse", project.branch)


@pytest.mark.slow
@pytest.mark.parametrize("detached", [False, True])
def test_force_saves_everything_and_restore_brings_it_back(world, detached):
    project = world.new()
    project.commit({"done.txt": "x"}, "Unmerged work")
    if detached:
        project.git("switch", "--detach", "HEAD~")
        project.commit({"adrift.txt": "x"}, "Adrift")
    write(project.worktree, {"both.txt": "staged", "README.md": None})
    project.git("add", "both.txt")
    write(project.worktree, {"both.txt": "edited", "new/ü n.bin": b"\0\xff", ".env": "SECRET=1"})
    before = contents(project)

    refusal = world.relay("archive", project.slug, code=1).stderr
    assert "Unmerged work" in refusal and "new/ü n.bin" in refusal and ("Adrift" in refusal) == detached
    assert contents(project) == before
    assert "refs/relay/archive/add-retry-logic" in project.relay("archive", project.slug, "--force").stderr
    assert not project.worktree.exists() and world.json("status")["active"] == []
    assert "relay restore" in world.relay("resume", project.slug, code=1).stderr
    assert ".env" not in world.git("ls-tree", "-r", "refs/relay/archive/add-retry-logic")

    world.git("branch", "-D", project.branch)
    world.git("reflog", "expire", "--expire=now", "--all")
    world.git("gc", "--prune=now")
    world.relay("restore", project.slug)
    assert contents(project) == before


def test_restore_onto_a_branch_that_has_moved(world):
    project = world.new()
    project.commit({"a": "1"})
    write(project.worktree, {"README.md": "uncommitted"})
    for moved, applies in (({"b": "2"}, True), ({"README.md": "conflicting"}, False)):
        world.relay("archive", project.slug, "--force")
        world.git("switch", project.branch)
        tip = world.commit(moved)
        world.git("switch", "main")
        said = world.relay("restore", project.slug).stderr
        assert project.git("rev-parse", "HEAD") == tip
        assert ((project.worktree / "README.md").read_text() == "uncommitted") == applies
    assert world.git("show", f"{said.split()[-1]}:README.md") == "uncommitted"


def test_nested_repository_is_not_removed_even_by_force(world):
    project = world.new()
    project.git("init", "inner")
    write(project.worktree, {"inner/file": "x"})
    assert "nested repository inner/" in world.relay("archive", project.slug, "--force", code=1).stderr
    assert (project.worktree / "inner/file").exists()


@pytest.mark.agent
def test_live_session_blocks_archive_until_forced(world):
    world.model.script = lambda request: Say("Ready when you are.")
    pane = world.terminal("relay", "Add retry logic")
    pane.wait_for("Ready when you are.")
    assert "has a live session" in world.relay("archive", "add", code=1).stderr
    world.relay("archive", "add", "--force")
    pane.wait_for_exit()


@pytest.mark.slow
@pytest.mark.parametrize("github", [True, False])
def test_gc_archives_every_kind_of_merge(world, github):
    for method in ("merge", "squash", "rebase"):
        project = world.new(f"By {method}", *QUICK)
        project.commit({f"{method}.txt": "first"})
        project.publish({f"{method}.txt": "second"}).merge(method, delete_branch=True)
        world.origin.commit("main", {f"{method}.txt": "changed again later"})
    if not github:
        world.git("remote", "set-url", "origin", world.origin.path)
    expected = {"by-merge": True, "by-rebase": True, "by-squash": True}
    assert swept(world, "--dry-run") == expected and len(world.json("status")["active"]) == 3
    assert swept(world) == expected and world.json("status")["active"] == []
    assert world.git("branch", "--format=%(refname:short)") == "main"
    assert len(world.git("worktree", "list").splitlines()) == 1


@pytest.mark.slow
def test_gc_spares_what_holds_more_than_the_merge_and_says_why(world):
    world.new("untouched")
    caught_up, dirty, later, closed, altered = (
        world.new(name, *QUICK) for name in ("caught-up", "dirty", "later", "closed", "altered")
    )
    dirty.publish().merge("squash")
    write(dirty.worktree, {"idea.txt": "x"})
    later.publish().merge("squash")
    later.commit({"more": "x"}, "Afterthought")
    closed.publish().close()
    pull = altered.publish()
    world.origin.commit(altered.branch, {"altered.txt": "the reviewer's version"})
    pull.merge("squash")
    caught_up.git("pull", "origin", "main")
    write(world.relay_home, {"projects/active/broken/manifest.json": "{"})
    result = swept(world)
    assert "is not valid JSON" in result.pop("broken") and "Afterthought" in result.pop("later")
    assert result == {
        "untouched": "no commits yet",
        "caught-up": "no commits yet",
        "dirty": "merged, but it has 1 uncommitted file: idea.txt",
        "closed": "not merged",
        "altered": True,
    }


def test_resume_rebuilds_a_deleted_worktree(world):
    project = world.new()
    tip = project.commit({"a": "x"})
    shutil.rmtree(project.worktree)
    assert "relay resume" in world.relay("check", "-p", project.slug, code=1).stderr
    assert "Rebuilding the worktree" in world.relay("resume", project.slug).stderr
    assert project.git("rev-parse", "HEAD") == tip


def test_doctor_finds_and_mends(world):
    project = world.new()
    shutil.rmtree(project.worktree)
    world.relay_home.chmod(0o755)
    (world.home / "bin" / "copilot").unlink()
    path = {"PATH": str(world.home / "bin")}

    def report(*args, code=0):
        return {check["subject"]: check for check in world.json("doctor", *args, env=path, code=code)["checks"]}

    found = report("--fix")
    assert {name for name, check in found.items() if check["status"] == "fixed"} == {
        "config",
        "claude skills",
        project.slug,
    }
    assert found["token"]["detail"] == "signed in to github.com as octocat" and project.worktree.exists()
    assert found["copilot"]["detail"] == "not installed"

    world.github.expire_token()
    (world.home / "bin" / "codex").unlink()
    write(world.home, {"bin/codex": "#!/bin/sh\necho Usage: codex --json\n"})
    (world.home / "bin" / "codex").chmod(0o755)
    project.write("state.json", "{")
    found = report("--fix", code=1)
    assert {name for name, check in found.items() if check["status"] != "ok"} == {
        "token",
        "codex",
        "copilot",
        project.slug,
    }
    assert "--sandbox" in found["codex"]["detail"] and next(project.dir.glob("state.json.damaged-*")).read_text() == "{"


@pytest.mark.slow
def test_gc_deletes_only_what_is_made_again_and_restore_brings_back_the_rest(world):
    settings = '[worktree]\ncopy = ["*.env"]\nsetup = ["mkdir -p deps; touch deps/installed deps/patched"]'
    names = "*.env *.sqlite3 node_modules/ notes/ build/ target/ deps/ link"
    world.land({".gitignore": names.replace(" ", "\n"), ".relay.toml": f'checks = ["true"]\n{settings}'})
    write(world.repo, {"same.env": "x", "edited.env": "x"})
    project = world.new("Task", *QUICK, "--yes")
    project.publish().merge("squash")
    mine = dict.fromkeys(("notes/out/interview.md", "build/plan.md", "target/idea.md", "env/todo.md"), b"mine")
    mine |= {"db.sqlite3": bytes(12 << 20), "edited.env": b"y", "deps/patched": b"y"}
    made = ("node_modules/a/index.js", "target/CACHEDIR.TAG", "target/debug/a", "env/pyvenv.cfg", "env/bin/activate")
    write(project.worktree, mine | dict.fromkeys(made, "x") | {"env/.gitignore": "*\n"})
    (project.worktree / "link").symlink_to(world.home)
    for flags in (["--dry-run"], []):
        said = world.relay("gc", *flags).stderr
        assert "node_modules/" in said and "notes" not in said
    kept = world.relay_home / "projects/archived/task/kept"
    write(kept, {"node_modules/a/index.js": "as the first release kept it"})
    assert "relay gc --yes" in world.relay("gc").stderr and (kept / "node_modules").exists()
    world.relay("gc", "--yes")
    assert {str(path.relative_to(kept)) for path in kept.rglob("*") if path.is_file()} == {*mine, "env/.gitignore"}
    world.relay("restore", "task")
    assert {name: (project.worktree / name).read_bytes() for name in mine} == mine
    assert (project.worktree / "link").readlink() == world.home and (project.worktree / "same.env").exists()


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_edit_that_git_was_told_to_overlook_is_uncommitted_work(world, flag):
    project = world.new()
    project.git("update-index", flag, "README.md", "client.py")
    write(project.worktree, {"README.md": "mine"})
    assert "1 uncommitted file: README.md" in world.relay("archive", project.slug, code=1).stderr
    world.relay("archive", project.slug, "--force")
    world.relay("restore", project.slug)
    assert (project.worktree / "README.md").read_text() == "mine" and project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("place", ["vendor/lib", "node_modules/lib"])
def test_ignored_clone_keeps_the_worktree_until_its_commits_are_pushed(world, place):
    world.land({".gitignore": "vendor/\nnode_modules/\n"})
    project = world.new()
    project.git("clone", world.origin.path, place)
    tip = world.commit({"fix": "x"}, cwd=project.worktree / place)
    project.git("-C", place, "tag", "only-here")
    assert f"nested repository {place}" in world.relay("archive", project.slug, "--force", code=1).stderr
    project.git("-C", place, "push", "origin", "HEAD:refs/heads/fix")
    world.relay("archive", project.slug)
    world.relay("restore", project.slug)
    assert place != "vendor/lib" or project.git("-C", place, "rev-parse", "HEAD") == tip


def test_kept_file_is_not_lost_to_one_that_a_hook_writes_on_restore(world):
    project = world.new()
    write(project.worktree, {".env": "mine"})
    world.relay("archive", project.slug)
    (hook := world.repo / ".git/hooks/post-checkout").write_text("#!/bin/sh\necho sample > .env\n")
    hook.chmod(0o755)
    said = world.relay("restore", project.slug).stderr
    (aside,) = project.dir.rglob(".env")
    assert aside.read_text() == "mine" and str(aside.parent) in said


@pytest.mark.slow
def test_submodule_keeps_its_ignored_files_and_its_commits_after_a_deinit(world):
    world.git("config", "--global", "protocol.file.allow", "always")
    world.git("submodule", "add", world.origin.path, "library")
    world.land({})
    project = world.new()
    write(project.worktree, {"library/.env": "mine"})
    world.relay("archive", project.slug)
    world.relay("restore", project.slug)
    assert (project.worktree / "library/.env").read_text() == "mine"
    world.commit({"fix": "x"}, cwd=project.worktree / "library")
    project.git("submodule", "deinit", "--force", "library")
    assert "modules/library" in world.relay("archive", project.slug, "--force", code=1).stderr


@pytest.mark.slow
def test_lock_that_keeps_a_branch_is_not_called_success(world):
    project = world.new("Task", *QUICK)
    project.publish().merge("squash")
    write(world.repo / ".git", {"packed-refs.lock": ""})
    assert "packed-refs.lock" in world.relay("gc", code=1).stdout
    write(world.repo / ".git", {f"refs/heads/{project.branch}.lock": ""})  # both are there when our own git was killed
    world.relay("gc")
    assert world.git("branch", "--list", project.branch) == "" and not (world.repo / ".git/packed-refs.lock").exists()


def test_several_are_archived_at_once_and_a_refusal_stops_no_other(world):
    one, two, three = (world.new(name) for name in ("One", "Two", "Three"))
    two.commit({"work.txt": "x"})
    world.relay("archive", "one", "tow", code=1)
    assert one.worktree.exists()
    assert "unmerged" in world.relay("archive", "one", "two", "three", code=1).stderr
    assert [project.worktree.exists() for project in (one, two, three)] == [False, True, False]
