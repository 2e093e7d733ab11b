"""A repository's hooks and git-crypt work in a worktree, and an install does not change the shared settings."""

import os
import subprocess
from contextlib import ExitStack

import pytest

from relay_cli.git import hooks, repository, worktrees
from tests.rig.registry import TOOLS
from tests.rig.world import write


@pytest.fixture
def repo(world, monkeypatch):
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    return repository.locate(world.repo)


def install_husky(folder, **env):
    subprocess.run(["node", TOOLS / "node_modules/husky/bin.js"], cwd=folder, env=os.environ | env, check=True)


def write_programs(folder, files):
    write(folder, files)
    for name in files:
        (folder / name).chmod(0o755)


def carried_over(world, repo):
    """A new worktree, and what was reported of its hooks."""
    worktree, said = world.root / "worktree", []
    worktrees.add(repo, worktree, "HEAD", "task", said.append)
    hooks.carry_over(repo, world.repo, worktree, said.append)
    assert world.git("status", "--porcelain", cwd=worktree) == ""
    return worktree, said


def test_husky_9_refuses_a_push_from_the_worktree(world, repo):
    world.land({".husky/pre-push": "echo not today; exit 1\n"})
    install_husky(world.repo)
    worktree, said = carried_over(world, repo)
    hooks.carry_over(repo, world.repo, worktree, said.append)
    assert said == []
    pushed = subprocess.run(["git", "push", "origin", "task"], cwd=worktree, capture_output=True, text=True)
    assert pushed.returncode == 1 and "not today" in pushed.stdout + pushed.stderr


@pytest.mark.parametrize(
    ("folder", "hook", "local", "reported"),
    [
        (".husky", '. "$(dirname "$0")/_/husky.sh"', {".husky/_/husky.sh": "", ".husky/_/.gitignore": "*"}, None),
        ("ignored", "true", {}, None),
        (None, "cat lefthook-local.yml", {"lefthook-local.yml": ""}, None),
        (None, "pre-commit hook-impl", {".pre-commit-config.yaml": ""}, "no .pre-commit-config.yaml: pre-commit"),
        (None, "npx lint-staged", {"node_modules/a": ""}, "no node_modules: pre-commit"),
        (None, ".venv/bin/ruff check", {".venv/bin/ruff": ""}, "no .venv/bin/ruff: pre-commit"),
        (".git/hooks", "true", {}, "hooks in .git/hooks do not run"),
        ("untracked", "true", {}, "hooks in untracked do not run"),
    ],
)
def test_hook_works_in_the_worktree_or_is_reported(world, repo, folder, hook, local, reported):
    write_programs(world.repo, {f"{folder or '.git/hooks'}/pre-commit": f"#!/bin/sh -e\n{hook}\ntouch ran\n"})
    write(world.repo, {".git/info/exclude": "ignored\nnode_modules\n.venv\n*-local.yml\n"})
    if folder == ".husky":
        world.commit({})
    write(world.repo, local)
    if folder:
        world.git("config", "core.hooksPath", folder)
    worktree, said = carried_over(world, repo)
    if reported:
        assert len(said) == 1 and reported in said[0]
    else:
        world.commit({}, cwd=worktree)
        assert (worktree / "ran").exists() and said == []


def test_interrupted_install_leaves_shared_settings_as_they_were_but_for_branches(world, repo):
    folder, said = repo.common_dir / "hooks", []
    write_programs(folder, {"pre-push": "mine", "commit-msg": "mine too"})
    for value in ("one", "two"):
        world.git("config", "--add", "some.list", value)
    settings, names = world.git("config", "--local", "--list").split("\n"), sorted(os.listdir(folder))
    with pytest.raises(KeyboardInterrupt), hooks.shared_settings_kept(repo, said.append):
        install_husky(world.repo)
        world.git("config", "--replace-all", "some.list", "three")
        write(folder, {"pre-push": "theirs", "commit-msg": None, "new/file": "x"})
        world.git("config", "branch.other.remote", "origin")
        raise KeyboardInterrupt
    assert sorted(world.git("config", "--local", "--list").split("\n")) == sorted(
        [*settings, "branch.other.remote=origin"]
    )
    assert sorted(os.listdir(folder)) == names
    assert (folder / "pre-push").read_text() == "mine" and os.access(folder / "commit-msg", os.X_OK)
    assert "core.hookspath" in said[0]


def test_preparation_that_begins_during_another_does_not_keep_its_changes(world, repo):
    before = (repo.common_dir / "config").read_text()
    with ExitStack() as first, ExitStack() as second:
        first.enter_context(hooks.shared_settings_kept(repo, print))
        install_husky(world.repo)
        second.enter_context(hooks.shared_settings_kept(repo, print))
        first.close()
        install_husky(world.repo)
    install_husky(world.repo, **hooks.NO_INSTALL)
    assert (repo.common_dir / "config").read_text() == before


def test_git_crypt_works_in_a_worktree_and_locking_there_keeps_the_key(world):
    world.git("crypt", "init")
    world.land({".gitattributes": "secret* filter=git-crypt diff=git-crypt\n", "secret": "plain"})
    write_programs(world.repo, {".git/hooks/post-checkout": "#!/bin/sh\ncat secret > .env\n"})
    project = world.new()
    assert (project.worktree / "secret").read_text() == (project.worktree / ".env").read_text() == "plain"
    project.commit({"secret": "changed"})
    stored = subprocess.check_output(["git", "cat-file", "blob", "HEAD:secret"], cwd=project.worktree, env=world.env)
    assert stored.startswith(b"\0GITCRYPT")
    world.relay("archive", project.slug, "--force")
    world.relay("restore", project.slug)
    assert (project.worktree / "secret").read_text() == "changed"
    project.git("crypt", "lock")
    assert (world.repo / ".git/git-crypt/keys/default").is_file()
