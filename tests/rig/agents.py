"""The pinned agent programs, set up in a throwaway home to talk to the scripted model."""

import fcntl
import json
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from relay_cli.agents import hooks

MODULES = Path(__file__).parent / "programs" / "node_modules"
KEY = "dummy-key-for-the-scripted-model"
SUBSCRIPTION = {"ANTHROPIC_API_KEY": None, "CLAUDE_CODE_OAUTH_TOKEN": KEY}  # only that has usage limits in Claude

# The native programs: npm's launchers cost a start of Node each, and Claude's needs an install script.
_PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-*/claude",
    "codex": "@openai/codex-*/vendor/*/bin/codex",
    "copilot": "@github/copilot-*/copilot",
}
OVER_ACP = {
    "opencode": "opencode-*-*/bin/opencode",
    "gemini": "@google/gemini-cli/bundle/gemini.js",
    "qwen": "@qwen-code/qwen-code/cli.js",
}


def contract(argument, value=str, acp=False):
    """Make a test part of the suite that every real agent passes. `argument` gets `value` of each agent's name.

    `acp` adds those that speak the Agent Client Protocol, for a test that needs no terminal, hooks or count of tokens.
    """
    marks = [pytest.mark.agent, pytest.mark.contract]
    cases = [pytest.param(value(name), id=name, marks=marks) for name in _PROGRAMS]
    cases += [pytest.param(value(name), id=name, marks=[*marks, pytest.mark.acp]) for name in OVER_ACP if acp]
    return pytest.mark.parametrize(argument, cases)


@cache
def program(name):
    found = sorted(MODULES.glob((_PROGRAMS | OVER_ACP)[name]))
    assert found, f"the pinned {name} is not in {MODULES}: run `make test`"
    return found[0]


def install(home, model_url, trusted):
    """Write each program's settings, link the programs into `home/bin`, and return the variables to add."""
    (home / "bin").mkdir(parents=True, exist_ok=True)
    for name in ("claude", "codex"):
        (home / "bin" / name).unlink(missing_ok=True)
        (home / "bin" / name).symlink_to(program(name))
    folders = [str(folder) for folder in trusted]
    return _claude(home, model_url, folders) | _codex(home, model_url, folders) | _copilot(home, model_url, folders)


def install_over_acp(home, url):
    """Add the agents that speak the protocol, with their telemetry and update checks off."""
    _opencode(home, url)
    quiet = {
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"useRipgrep": False},
    }
    reaching = {
        "gemini": ("gemini-api-key", "gemini-2.5-pro", f"GEMINI_API_KEY={KEY} GOOGLE_GEMINI_BASE_URL={url}"),
        "qwen": ("anthropic", "usual", f"ANTHROPIC_API_KEY={KEY} ANTHROPIC_BASE_URL={url}"),
    }
    for name, (kind, model, variables) in reaching.items():
        settings = quiet | {"security": {"auth": {"selectedType": kind}}, "model": {"name": model}}
        if name == "qwen":
            models = [{"id": each, "envKey": "ANTHROPIC_API_KEY", "baseUrl": url} for each in (model, "other-model")]
            settings["modelProviders"] = {"anthropic": models}
        _write(home / f".{name}" / "settings.json", json.dumps(settings))
        _write(
            home / "bin" / name, f'#!/bin/sh\nexport {variables}\nexec node {shlex.quote(str(program(name)))} "$@"\n'
        )
        (home / "bin" / name).chmod(0o755)


def _opencode(home, url):
    """Add OpenCode to a home. It asks before each command, and reaches for nothing but the scripted model."""
    model = {"limit": {"context": 200_000, "output": 8000}, "cost": {"input": 1, "output": 0}}
    models = {"usual": model, "other": model}
    provider = {"npm": "@ai-sdk/anthropic", "options": {"baseURL": f"{url}/v1", "apiKey": KEY}, "models": models}
    settings = {
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "model": "scripted/usual",
        "permission": {"bash": "ask"},
        "autoupdate": False,
        "snapshot": False,
    }
    _write(home / "opencode.json", json.dumps(settings))
    # As after its first start. Otherwise it loads npm each time, to fetch a library that only plugins use.
    (home / ".config/opencode/node_modules").mkdir(parents=True, exist_ok=True)
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    _write(home / ".config/opencode/package-lock.json", json.dumps(installed))
    off = " ".join(f"OPENCODE_DISABLE_{part}=1" for part in ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"))
    config, native = (shlex.quote(str(path)) for path in (home / "opencode.json", program("opencode")))
    _write(
        home / "bin" / "opencode",
        f'#!/bin/sh\nexport {off} OPENCODE_CONFIG={config} npm_config_offline=true\nexec {native} "$@"\n',
    )
    (home / "bin" / "opencode").chmod(0o755)


def _claude(home, url, trusted):
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        "projects": {folder: {"hasTrustDialogAccepted": True} for folder in trusted},
    }
    _write(home / ".claude.json", json.dumps(state))
    _write(home / ".claude" / "settings.json", json.dumps({"permissions": {"allow": ["Bash"]}}))
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
    }


def _codex(home, url, trusted):
    settings = f"""\
model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[features]
apps = false
plugins = false
daemon_updates = false
unbounded_connection_retries = false
"""
    projects = "".join(f'\n[projects.{json.dumps(folder)}]\ntrust_level = "trusted"\n' for folder in trusted)
    _write(home / ".codex" / "config.toml", settings + projects)
    return {}


def _copilot(home, url, trusted):
    _write(home / ".copilot" / "config.json", json.dumps({"trustedFolders": trusted}))
    variables = {
        "COPILOT_PROVIDER_BASE_URL": url,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": "claude-sonnet-5.5",  # first in its list; with a provider it has no default
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PKG_CACHE_HOME": str(_unpacked_copilot()),
    }
    # Copilot hides these from its own shell, and a Copilot started there without them would turn to GitHub.
    exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    _write(home / "bin" / "copilot", f'#!/bin/sh\nexport {exports}\nexec {shlex.quote(str(program("copilot")))} "$@"\n')
    (home / "bin" / "copilot").chmod(0o755)
    return variables


@cache
def _unpacked_copilot():
    """Copilot unpacks 235 MB on its first start in a home, so all homes share one copy."""
    folder = MODULES / ".cache" / "copilot"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "a+") as lock, tempfile.TemporaryDirectory() as home:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not lock.tell():
            env = {"HOME": home, "COPILOT_PKG_CACHE_HOME": folder, "COPILOT_OFFLINE": "true"}
            subprocess.run([program("copilot"), "--no-auto-update", "--help"], env=env, check=True, capture_output=True)
            lock.write("unpacked")
    return folder


def trust_codex_hooks(home):
    """Leave Codex as "Trust all and continue" does. Relay's hooks are added first if set-up has not run yet."""
    path = home / ".codex" / "hooks.json"
    data = hooks.read(path)
    if hooks.add(data):
        _write(path, json.dumps(data))
    settings = home / ".codex" / "config.toml"
    text = settings.read_text()
    for position, digest in _hook_hashes(path.read_text()):
        if (table := f"[hooks.state.{json.dumps(f'{path}:{position}', ensure_ascii=False)}]") not in text:
            text += f'\n{table}\ntrusted_hash = "{digest}"\n'
    settings.write_text(text)


@cache
def _hook_hashes(hooks_json):
    """Asked of Codex, so that Relay's own reading of the trust is tested against the real thing."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        home = Path(folder)
        _codex(home, "http://127.0.0.1", [])
        _write(home / ".codex" / "hooks.json", hooks_json)
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "rig", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [folder]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen([program("codex"), "app-server"], env={"HOME": folder}, cwd=home, **pipes) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            answer = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
            server.communicate()
    found = answer["result"]["data"][0]["hooks"]
    return [(hook["key"].rpartition("hooks.json:")[2], hook["currentHash"]) for hook in found]


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
