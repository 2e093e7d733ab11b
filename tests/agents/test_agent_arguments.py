"""The command line that each agent gets."""

import json
import subprocess
import tomllib
from dataclasses import replace
from itertools import pairwise

import pytest

from relay_cli import agents
from relay_cli.agents import hooks
from relay_cli.agents.protocol import Launch
from relay_cli.config.user import Config
from relay_cli.errors import RelayError

BYPASS = "--dangerously-bypass-approvals-and-sandbox"


@pytest.fixture
def launch(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("RELAY_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "COPILOT_HOME", "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"):
        monkeypatch.delenv(name, raising=False)
    return Launch(cwd=tmp_path, prompt="task", mode="auto", scratch=tmp_path / "scratch")


def overrides(argv):
    return tomllib.loads("\n".join(value for flag, value in pairwise(argv) if flag == "-c"))


@pytest.mark.parametrize(
    ("name", "configured", "start", "present", "absent"),
    [
        ("claude", None, "interactive", "--permission-mode auto", "bypass"),
        ("claude", "default", "headless", "--permission-mode default", "bypass"),
        ("claude", "bypass", "interactive", "--permission-mode bypassPermissions", "--permission-mode auto"),
        ("codex", None, "interactive", "--sandbox workspace-write", BYPASS),
        ("codex", None, "interactive", "-a never", "on-request"),
        ("codex", "prompt", "interactive", "-a on-request", "-a never"),
        ("codex", "prompt", "headless", 'approval_policy="never"', BYPASS),
        ("codex", "bypass", "interactive", BYPASS, "--sandbox"),
        ("codex", "bypass", "headless", 'shell_environment_policy.inherit="all"', "hook-trust"),
        ("copilot", None, "interactive", "--allow-all", "--no-ask-user"),
        ("copilot", "prompt", "headless", "--no-ask-user", "--allow-all"),
    ],
)
def test_mode_becomes_flags(launch, name, configured, start, present, absent):
    agent = agents.get(name)
    mode = agents.mode_of(agent, Config(permission_modes={name: configured} if configured else {}))

    line = " ".join(getattr(agent, start)(replace(launch, mode=mode)).argv).replace(str(launch.cwd), "")

    assert present in line
    assert absent not in line


def test_unknown_agent_or_mode_or_missing_program_is_explained(launch, monkeypatch):
    with pytest.raises(RelayError, match="claude, codex, copilot"):
        agents.get("clippy")
    with pytest.raises(RelayError, match=r"config\.json: permission_modes\.codex: .*auto, prompt, bypass"):
        agents.mode_of(agents.get("codex"), Config(permission_modes={"codex": "yolo"}))
    monkeypatch.setenv("PATH", str(launch.cwd))
    with pytest.raises(RelayError, match="npm install -g @openai/codex"):
        agents.require("codex")


@pytest.mark.parametrize("name", agents.NAMES)
def test_huge_prompt_and_context_fit_a_command_line(launch, name):
    agent = agents.get(name)
    prompt = agent.invoke("deliver-pr", "界" * 300_000)

    argv = agent.interactive(replace(launch, mode=agent.modes[0], prompt=prompt, context="\x01" * 200_000)).argv

    assert subprocess.run(["true", *argv]).returncode == 0
    assert argv[-1].startswith(prompt[:20])
    assert (launch.scratch / "prompt.md").read_text() == prompt


def test_codex_keeps_the_users_instructions_and_writable_roots(launch):
    codex = agents.get("codex")
    codex.home().mkdir()
    theirs = 'developer_instructions = "Be brief."\n[sandbox_workspace_write]\nwritable_roots = ["/theirs"]\n'
    (codex.home() / "config.toml").write_text(theirs)
    launch = replace(launch, context='"🙂"\\\x7f\n.', writable=["/ours"])

    assert overrides(codex.headless(launch).argv)["developer_instructions"] == f"Be brief.\n\n{launch.context}"
    sandbox = overrides(codex.confine(["make"], launch))["sandbox_workspace_write"]
    assert sandbox["writable_roots"] == ["/theirs", "/ours"]


@pytest.mark.parametrize(("name", "mode"), [("claude", "auto"), ("codex", "bypass"), ("copilot", "allow-all")])
def test_confine_changes_nothing_without_a_sandbox(launch, name, mode):
    assert agents.get(name).confine(["make", "test"], replace(launch, mode=mode)) == ["make", "test"]


def test_claude_gets_writable_folders_in_its_settings(launch):
    argv = agents.get("claude").interactive(replace(launch, writable=["/a", "/b", "/a"])).argv

    with open(argv[argv.index("--settings") + 1]) as file:
        assert json.load(file)["permissions"] == {"additionalDirectories": ["/a", "/b"]}


def test_copilot_keeps_the_users_instruction_folders_but_not_a_parent_sessions(launch, monkeypatch):
    monkeypatch.setenv("COPILOT_CUSTOM_INSTRUCTIONS_DIRS", "/theirs,/parent/relay-context")

    env = agents.environment(agents.get("copilot").headless(replace(launch, context="A rule")))

    assert env["COPILOT_CUSTOM_INSTRUCTIONS_DIRS"] == f"/theirs,{launch.scratch}/relay-context"


@pytest.mark.parametrize(("env", "printed"), [({}, ""), ({"RELAY_SESSION": "x", "RELAY_BIN": "/bin/echo"}, "hook\n")])
def test_hook_command_acts_only_in_a_session(env, printed):
    assert subprocess.check_output(hooks.COMMAND, shell=True, env=env, text=True) == printed
