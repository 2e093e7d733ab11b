"""Ignored files that are copied into a worktree belong to that worktree alone."""

import os
import subprocess
import sys

import pytest

from relay_cli.checkouts import copies
from relay_cli.errors import RelayError
from tests.rig.world import write


def link(folder, links):
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def test_copied_links_stay_in_the_worktree_also_after_a_restore(world):
    config = '[worktree]\ncopy = ["node_modules", ".env"]\n'
    world.land({".relay.toml": config, ".gitignore": "node_modules\n.env*\n", "packages/a/index.js": "mine"})
    write(world.repo, {"node_modules/tool/cli.js": "tool", ".env.local": "secret", "../elsewhere/file": "shared"})
    link(world.root, {"global/a": world.repo / "packages/a"})
    inside = {"relative": "../packages/a", "absolute": world.repo / "packages/a", "linked": world.root / "global/a"}
    inside["roundabout"] = "../../widgets/packages/a"
    others = {".bin/tool": "../tool/cli.js", "outside": "../../elsewhere", "dangling": "nothing", "loop": "loop"}
    link(world.repo / "node_modules", inside | others)
    link(world.repo, {".env": ".env.local"})
    project = world.new()

    def check():
        modules = project.worktree / "node_modules"
        assert {os.readlink(modules / name) for name in inside} == {"../packages/a"}
        assert os.readlink(modules / ".bin/tool") == "../tool/cli.js"
        assert (modules / "outside/file").read_text() == "shared"
        assert (project.worktree / ".env").resolve() == project.worktree / ".env.local"
        assert project.git("status", "--porcelain") == ""

    check()
    assert (project.worktree / ".env").read_text() == "secret"
    write(project.worktree, {".env": "edited", "node_modules/.bin/tool": "patched"})
    assert (world.repo / "node_modules/.bin/tool").read_text() == "tool"
    assert "dependencies and build output: node_modules/" in world.relay("archive", project.slug).stderr
    world.relay("restore", project.slug)
    check()
    names = (".env", "node_modules/.bin/tool")
    assert [(project.worktree / name).read_text() for name in names] == ["edited", "tool"]
    assert [(world.repo / name).read_text() for name in names] == ["secret", "tool"]


def test_worktreeinclude_brings_only_ignored_files_and_archive_keeps_them(world):
    patterns = "\ufeff# local\r\n.env\r\n\r\n/certs/*\r\n!certs/root.key\r\n*.txt\r\n"
    world.land({".worktreeinclude": patterns, ".gitignore": ".env\ncerts\nnode_modules\n*.log\n"})
    wanted = [".env", "api/.env", "certs/a/dev.pem"]
    unwanted = ["certs/root.key", "untracked.txt", "debug.log", "node_modules/dep/.env"]
    write(world.repo, dict.fromkeys([*wanted, *unwanted], "x"))
    project = world.new()
    assert [name for name in (*wanted, *unwanted) if (project.worktree / name).exists()] == wanted
    write(project.worktree, {"certs/a/dev.pem": "edited"})
    world.relay("archive", project.slug)
    world.relay("restore", project.slug)
    assert (project.worktree / "certs/a/dev.pem").read_text() == "edited"


def test_nothing_is_copied_through_a_link_that_the_branch_has(world):
    (outside := world.root / "outside").mkdir()
    link(world.repo, {"conf": outside})
    world.land({".relay.toml": '[worktree]\ncopy = ["conf/.env"]\n'})
    world.commit({"conf": None})
    write(world.repo, {"conf/.env": "x", "conf/node_modules/a": "x"})
    project = world.new()
    with pytest.raises(RelayError, match="leads outside"):
        copies.copy_installed(world.repo, project.worktree, "conf/node_modules")
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize(("stored", "place"), [("main/.venv", "main/.worktrees/task"), ("envs/one", "my trees/it")])
def test_copied_python_environment_runs_the_worktrees_code(tmp_path, stored, place):
    main, worktree, venv = tmp_path / "main", tmp_path / place, tmp_path / stored
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.glob("lib/*/site-packages")).relative_to(venv)
    installed = {
        f"{site}/a.pth": f"{main}/src\nimport __editable___b_finder\n",
        f"{site}/__editable___b_finder.py": f"import sys; sys.path.append('{main}/lib')\n",
        f"{site}/c.egg-link": f"{main}-other\n",
        f"{site}/a-1.dist-info/direct_url.json": f'{{"url": "{main.as_uri()}"}}',
        "bin/tool": f"#!{venv}/bin/python\nimport a, b, sys\nprint(a.__file__, b.__file__, sys.prefix, sep='\\n')\n",
    }
    write(venv, installed)
    (venv / "bin/tool").chmod(0o755)
    for checkout in (main, worktree):
        write(checkout, {"src/a.py": "", "lib/b.py": ""})
    if not (main / ".venv").exists():
        link(main, {".venv": venv})
    subprocess.run([venv / "bin/python", "-m", "compileall", "-q", "--invalidation-mode=unchecked-hash", venv / site])

    copies.copy_installed(main, worktree, ".venv")

    def run(checkout):
        return subprocess.check_output(["bash", "-c", ". .venv/bin/activate; tool"], cwd=checkout, text=True).split(
            "\n"
        )

    assert run(worktree) == [f"{worktree}/src/a.py", f"{worktree}/lib/b.py", f"{worktree}/.venv", ""]
    assert run(main) == [f"{main}/src/a.py", f"{main}/lib/b.py", str(venv), ""]
    assert worktree.as_uri() in (worktree / ".venv" / site / "a-1.dist-info/direct_url.json").read_text()
    assert (worktree / ".venv" / site / "c.egg-link").read_text() == f"{main}-other\n"


def test_installed_folder_replaces_a_stump_or_leaves_it_when_the_copy_fails(tmp_path, monkeypatch):
    main, worktree, name = tmp_path / "main", tmp_path / "worktree", "web/node_modules"
    write(main / name, {".bin/tool": f'export NODE_PATH="{main}/{name}/.pnpm:{main}/{name}"\n'})
    write(worktree / name, {"stump": ""})
    write(tmp_path, {"bin/cp": "#!/bin/sh\nexit 1\n"})
    (tmp_path / "bin/cp").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    os.mkfifo(pipe := main / name / "pipe")  # only `cp` can copy one
    with pytest.raises(RelayError, match="cannot copy"):
        copies.copy_installed(main, worktree, name)
    assert [path.name for path in worktree.rglob("*")] == ["web", "node_modules", "stump"]
    pipe.unlink()
    copies.copy_installed(main, worktree, name)
    assert os.listdir(worktree / name) == [".bin"]
    assert (
        worktree / name / ".bin/tool"
    ).read_text() == f'export NODE_PATH="{worktree}/{name}/.pnpm:{worktree}/{name}"\n'
