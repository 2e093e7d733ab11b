"""Bad input gets a clear error, and leaves nothing half made."""

import json
import subprocess

import pytest

from tests.rig.world import write


def assert_refused(world, args, message, code=1, **options):
    result = world.relay(*args, code=code, **options)
    assert message in result.stderr and len(result.stderr.splitlines()) <= 2 and result.stdout == ""
    assert not list(world.relay_home.glob("projects/*/*")) and not (world.repo / ".worktrees").exists()
    assert world.git("branch", "--format=%(refname:short)") == "main"


def test_wrong_arguments(world):
    for args, message, code in (
        (["  "], "the task is empty", 1),
        (["A task", "--agent", "clippy"], "unknown agent 'clippy'", 1),
        (["A task", "--workflow", "quik"], "did you mean quick?", 1),
        (["A task", "--pause-after", "plna"], "did you mean plan?", 1),
        (["A task", "--base", "--upload-pack=x"], "is not a branch", 1),
        (["A task", "-n", "../x"], "cannot be a name", 1),
        (["A task", "-n", ""], "cannot be a name", 1),
        (["A task", "--headless", "--no-launch"], "choose one of", 2),
        (["A task", "--nope"], "relay new --help", 2),
        (["stauts"], "did you mean status?", 2),
        (["status", "../.."], "no project named", 1),
        (["resume", "nothing"], "no project named nothing", 1),
        (["phase", "next"], "-p SLUG", 1),
    ):
        assert_refused(world, args, message, code)


def test_help_does_not_ask_for_a_value_after_a_flag(world):
    for command in ((), ("new",), ("config",), ("program", "item", "add")):
        shown = world.relay(*command, "--help").stdout
        assert "--help" in shown and "bool" not in shown, shown


def test_wrong_surroundings(world):
    assert_refused(world, ["A task"], "is not in a git repository", cwd=world.home)
    assert_refused(world, ["-"], "over 1 MB", stdin="x" * (2**20 + 1))
    assert_refused(world, ["-"], "not UTF-8", stdin=b"caf\xe9")
    (world.home / "bin" / "codex").unlink()
    assert_refused(
        world, ["A task", "--agent", "codex"], "npm install -g @openai/codex", env={"PATH": f"{world.home}/bin"}
    )
    world.configure(permission_modes={"claude": "yolo"})
    assert_refused(world, ["A task"], "config.json: permission_modes.claude")
    world.configure(permission_modes={}, branch_prefix="a b/")
    assert_refused(world, ["A task"], "config.json: branch_prefix")
    world.configure(branch_prefix=3)
    assert_refused(world, ["A task"], "config.json: branch_prefix")
    write(world.relay_home, {"config.json": "{,"})
    assert_refused(world, ["A task"], "config.json is not valid JSON")


def test_broken_repository_settings(world):
    for text, message in (
        ("checks = [", ".relay.toml on main is not valid TOML"),
        ('check = ["x"]', "unknown key check: did you mean checks?"),
        ('checks = [{ run = "x", timeout = "long" }]', "checks[0].timeout"),
        ('[worktree]\nchecks = ["x"]', "move it above the first [table]"),
        ('[worktree]\ncopy = ["../secret"]', "worktree.copy"),
        ('[agents]\nreview = "clippy"', "agents: unknown agent"),
        ('pause_after = ["planning"]', "pause_after: unknown phase"),
    ):
        world.land({".relay.toml": text})
        assert_refused(world, ["A task"], message)


def test_task_of_any_size_and_script_stays_text(world):
    task = "Fix [bold]`$(touch pwned)` \"q\" 'r' \x1b[2J 修复\n" + "long " * 200_000
    project = world.new("-", stdin=task)
    assert (project.dir / "task.md").read_text() == f"# Task\n\n{task.strip()}\n"
    shown = world.relay("status", project.slug).stdout + world.relay().stdout + project.relay("phase", "next").stdout
    assert "[bold]`$(touch pwned)`" in shown and "\x1b" not in shown and len(shown) < 8000
    assert f"Read: {project.dir}/task.md" in shown


@pytest.mark.parametrize(
    ("event", "denied"),
    [
        ({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "gh pr merge 1"}}, True),
        ({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git status"}}, False),
        ({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": 7}, False),
        ("not an object", False),
    ],
)
def test_hook_denies_or_keeps_out_of_the_way(world, event, denied):
    process = world.spawn("hook", stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    output, _ = process.communicate(json.dumps(event))
    assert process.returncode == 0
    assert (output and json.loads(output)["hookSpecificOutput"]["permissionDecision"]) == ("deny" if denied else "")
