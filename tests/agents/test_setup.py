"""`relay setup` and `relay config`, as a user runs them."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from relay_cli.agents import hooks
from tests.rig.tmux import Tmux

THEIR_HOOKS = {"note": "mine", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}
LAUNCH = (
    "import sys; from relay_cli import agents; from relay_cli.agents import setup, skills;"
    "agent = agents.get(sys.argv[1]); print(*setup.ensure(agent), sep='\\n', end='');"
    "assert skills.path(agent, 'validate').read_text()"
)


class User:
    """A world whose home is as bare as a new user's: no settings, of Relay's or of an agent's."""

    def __init__(self, world):
        self.world, self.home, self.env = world, world.home, world.env
        for name in (".relay", ".claude", ".codex", ".copilot"):
            shutil.rmtree(self.home / name)

    def relay(self, *args, code=0):
        done = self.world.relay(*args, cwd=self.home, code=code)
        return done.stdout + done.stderr

    def launch(self, agent, first="pass"):
        """What a launch does before it starts the agent."""
        return subprocess.check_output([sys.executable, "-c", f"{first}; {LAUNCH}", agent], env=self.env, text=True)

    def settings(self):
        return json.loads(self.relay("config", "--json"))

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)
        return self.home / name

    def everything_but_relays(self):
        entries = (entry for entry in self.home.rglob("*") if ".relay" not in entry.parts)
        return {entry: entry.is_file() and not entry.is_symlink() and entry.read_text() for entry in entries}


@pytest.fixture
def user(world):
    return User(world)


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "tool"), [("claude", "`Agent`"), ("codex", "`spawn_agent`"), ("copilot", "`task`")])
def test_setup_links_skills_in_the_agents_own_terms_and_uninstall_leaves_nothing(user, agent, tool):
    before = user.everything_but_relays()
    user.relay("setup", agent)

    texts = {file.parent.name: file.read_text() for file in user.home.glob(f".{agent}/skills/*/SKILL.md")}
    assert tool in texts["deliver-pr"]
    assert not [name for name, text in texts.items() if "{{" in text]
    assert user.settings()["default_agent"] == agent
    assert user.launch(agent) == ""

    user.relay("setup", agent, "--uninstall")

    assert user.everything_but_relays() == before
    assert not (user.home / ".relay" / "agents" / agent).exists()
    assert "nothing" in user.relay("setup", agent, "--uninstall")


@pytest.mark.slow
def test_users_skills_and_hooks_survive_setup_and_uninstall(user):
    review = user.write(".codex/skills/review/SKILL.md", "my review")
    user.write(".agents/skills/plan/SKILL.md", "my plan")
    hooks_file = user.write(".codex/hooks.json", json.dumps(THEIR_HOOKS, indent=2) + "\n")
    before = user.everything_but_relays()

    said = user.relay("setup", "codex", "--yes")
    user.relay("setup", "codex", "--yes")

    assert said.count("Kept your own skill") == 2
    assert "trust" in said
    assert review.read_text() == "my review"
    assert not (user.home / ".codex/skills/plan").exists()
    assert "name: review" in (user.home / ".relay/agents/codex/skills/review/SKILL.md").read_text()
    stop = json.loads(hooks_file.read_text())["hooks"]["Stop"]
    assert [group["hooks"][0]["command"] for group in stop] == ["say done", hooks.COMMAND]

    user.relay("setup", "codex", "--uninstall")

    assert user.everything_but_relays() == before


@pytest.mark.parametrize("text", ["{broken", '{"hooks": {"Stop": "say done"}}'])
def test_damaged_hooks_file_is_named_and_left_alone(user, text):
    file = user.write(".codex/hooks.json", text)

    assert str(file) in user.relay("setup", "codex")
    assert (user.home / ".codex/skills/plan/SKILL.md").is_file()
    assert str(file) in user.relay("setup", "codex", "--uninstall")
    assert not (user.home / ".codex/skills").exists()
    assert file.read_text() == text


def test_overlay_is_remembered_followed_and_forgotten(user):
    review = user.write("team/review/SKILL.md", "Ours, after {{skill:plan}}. Keep ${{ secrets.X }}")
    user.write("team/deploy/SKILL.md", "Deploy")
    user.write("team/deploy/scripts/go.sh", "echo go").chmod(0o755)
    linked = user.home / ".claude" / "skills"

    user.relay("setup", "claude", "--skills", "team")

    plan = user.home / ".relay/agents/claude/skills/plan/SKILL.md"
    assert (linked / "review/SKILL.md").read_text() == f"Ours, after {plan}. Keep ${{{{ secrets.X }}}}"
    assert os.access(linked / "deploy/scripts/go.sh", os.X_OK)

    review.write_text("Edited")
    assert "Updated" in user.launch("claude")
    assert (linked / "review/SKILL.md").read_text() == "Edited"

    user.relay("setup", "claude", "--no-skills")
    assert "name: review" in (linked / "review/SKILL.md").read_text()
    assert not os.path.lexists(linked / "deploy")


@pytest.mark.parametrize(
    ("file", "text", "complaint"),
    [
        ("team/notes.md", "", "no skills in"),
        ("team/My Skill/SKILL.md", "x", "lowercase"),
        ("team/plan/SKILL.md", "{{skill:nope}}", "names no skill"),
    ],
)
def test_bad_overlay_is_refused_and_not_remembered(user, file, text, complaint):
    user.write(file, text)

    assert complaint in user.relay("setup", "claude", "--skills", "team", code=1)
    assert not (user.home / ".relay" / "config.json").exists()
    assert not (user.home / ".claude").exists()


@pytest.mark.slow
def test_launch_sets_up_once_among_twelve_and_mends_what_is_missing_or_old(user):
    argv = [sys.executable, "-c", LAUNCH, "codex"]
    launches = [subprocess.Popen(argv, env=user.env, stdout=subprocess.PIPE, text=True) for _ in range(12)]
    said = "".join(launch.communicate()[0] for launch in launches)

    assert [launch.returncode for launch in launches] == [0] * 12
    assert said.count("Set up") == 1
    assert len(json.loads((user.home / ".codex/hooks.json").read_text())["hooks"]["Stop"]) == 1

    (user.home / ".codex/skills/plan").unlink()
    (user.home / ".relay/agents/codex/skills/review/SKILL.md").unlink()
    user.launch("codex")
    assert all((user.home / ".codex/skills" / name / "SKILL.md").is_file() for name in ("plan", "review"))

    assert "Updated" in user.launch("codex", first="import relay_cli; relay_cli.__version__ = '99.0'")


def test_setup_asks_once_and_again_after_a_bad_answer(user):
    with Tmux(["relay", "setup", "codex"], env=user.env, cwd=user.home) as terminal:
        for question, answer in [("Branch prefix", "a..b"), ("git allows no", "ada/"), ("Default agent", "claude")]:
            terminal.wait_for(question)
            terminal.type(answer + "\r")
        terminal.wait_for("Permission mode")
        terminal.type("prompt\r")
        assert terminal.wait_for_exit() == 0
    with Tmux(["relay", "setup", "codex"], env=user.env, cwd=user.home) as terminal:
        assert terminal.wait_for_exit() == 0

    shown = user.settings()
    assert (shown["branch_prefix"], shown["default_agent"]) == ("ada/", "claude")
    assert shown["permission_modes"] == {"claude": "auto", "codex": "prompt", "copilot": "allow-all"}


def test_config_changes_one_setting_and_keeps_unknown_keys(user):
    file = user.write(".relay/config.json", '{"later": 1, "permission_modes": {"claude": "yolo"}}')
    assert "config.json: permission_modes.claude" in user.relay("config", code=1)

    user.relay("config", "permission-mode", "claude", "bypass")
    user.relay("config", "default-agent", "copilot")
    user.relay("config", "branch-prefix", "ada-")

    assert user.relay("config").split()[:7] == [
        *("branch-prefix", "ada-", "default-agent", "copilot"),
        *("permission-mode", "claude", "bypass"),
    ]
    assert json.loads(file.read_text())["later"] == 1


def test_doctor_names_misspelt_keys_and_signed_out_agents_and_no_launch_falls_back_to_allowing_all(world):
    world.configure(default_agnet="codex", permission_modes={"Copilot": "default"})
    (world.home / ".codex" / "config.toml").unlink()

    checks = world.json("doctor", env={"ANTHROPIC_API_KEY": None}, code=1)["checks"]

    said = {check["subject"]: f"{check['status']} {check['detail']} {check['fix']}" for check in reversed(checks)}
    assert re.match("warning .*default_agnet: did you mean default_agent", said["config"])
    assert re.match("error .*Copilot: did you mean copilot", said["copilot"])
    assert said["claude"] == "error not signed in claude auth login"
    assert said["codex"] == "warning not signed in codex login"
    assert "did you mean copilot" in world.relay("new", "Task", "--agent", "copilot", "--headless", code=1).stderr

    world.relay("config", "permission-mode", "COPILOT", "prompt")
    shown = world.relay("config")
    assert "copilot prompt" in shown.stdout and "default_agnet" in shown.stderr and "Copilot" not in shown.stderr


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (["setup", "clippy"], "claude, codex, copilot"),
        (["config", "default-agent", "clippy"], "claude, codex, copilot"),
        (["config", "permission-mode", "copilot", "auto"], "allow-all, prompt"),
        (["config", "branch-prefix", "my work/"], "git allows no"),
        (["config", "branch-prefix", "--", "-x/"], "git allows no"),
    ],
)
def test_bad_choice_is_refused_and_nothing_is_stored(user, args, complaint):
    assert complaint in user.relay(*args, code=1)
    assert not (user.home / ".relay" / "config.json").exists()
