"""What every launch of an agent has: its permission mode, Relay's variables, and the folders that it may write."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import platformdirs

from relay_cli import agents
from relay_cli.agents.protocol import AgentAdapter, Launch
from relay_cli.config import user
from relay_cli.ecosystems import caches
from relay_cli.git import remotes, repository
from relay_cli.git.run import git_dir
from relay_cli.store import files, paths, processes

RELAY = (sys.executable, "-P", "-m", "relay_cli")  # this very Relay, whatever the PATH and the folder hold
_OF_A_SESSION = (
    "SESSION",
    "AGENT",
    "BIN",
    "PHASE",
    "PROJECT",
    "PROTECTED",
    "LAUNCH_DIR",
    "PORT",
    "RUN_ID",
    "PARENT_RUN",
    "NAME",
    "REVIEW",
    "UNTRUSTED",
)


def prepare(address: str, agent: AgentAdapter, cwd: Path, prompt: str, env: Mapping[str, str]) -> Launch:
    return Launch(
        cwd=cwd,
        prompt=prompt,
        mode=agents.mode_of(agent, user.load()),
        scratch=paths.make_dir(paths.session_dir(address) / "scratch"),
        writable=[paths.home(), *folders_to_work_in(cwd)],
        caches=() if env.get("RELAY_UNTRUSTED") else caches.folders(cwd, {**os.environ, **env}),
        env={**variables(address), "RELAY_AGENT": agent.name, "RELAY_LAUNCH_DIR": str(cwd), **env},
    )


def unattended(agent: AgentAdapter, cwd: Path, prompt: str, scratch: Path, env: Mapping[str, str]) -> Launch:
    """Return the launch for a run that belongs to no session. It has the guard, and nothing else of a session."""
    return replace(prepare("@runs", agent, cwd, prompt, {"RELAY_PHASE": "run", **env}), scratch=scratch)


def variables(address: str) -> dict[str, str]:
    program = relay_program()
    return {
        **{f"RELAY_{name}": "" for name in _OF_A_SESSION if f"RELAY_{name}" in os.environ},
        "RELAY_SESSION": address,
        "RELAY_HOME": str(paths.home()),
        "RELAY_BIN": str(program),
        "PATH": os.pathsep.join([str(program.parent), os.environ.get("PATH", os.defpath)]),
    }


def outside_session() -> dict[str, str]:
    """Return this process's environment without the variables of its session."""
    own = {f"RELAY_{name}" for name in _OF_A_SESSION} | {processes.MARKS}
    return {name: value for name, value in os.environ.items() if name not in own} | {"RELAY_HOME": str(paths.home())}


def in_background(arguments: Sequence[str], log: Path) -> None:
    """Start `relay ARGUMENTS` to outlive this process, its session and its terminal."""
    argv = ["/bin/sh", "-c", '"$@" &', "sh", *RELAY, *arguments]
    with log.open("wb") as output:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        subprocess.run(argv, cwd=paths.home(), env=outside_session(), start_new_session=True, check=True, **streams)


def folders_to_work_in(cwd: Path) -> list[Path]:
    """Return the folders outside `cwd` that an agent must be able to write.

    Codex's sandbox lets `git commit` through only with both git folders, and build tools need the cache.
    """
    cache = paths.make_dir(platformdirs.user_cache_path())
    if (repo := repository.find(cwd)) is None:
        return [cache]
    own = next((found.resolve() for found in map(git_dir, (cwd, *cwd.parents)) if found), None)
    is_ours = own and own.is_relative_to(repo.common_dir)
    return [*filter(None, (repo.common_dir, own if is_ours else None, remotes.folder_pushed_to(repo.root))), cache]


def relay_program() -> Path:
    """Return a script that runs this Relay, writing it if need be.

    It is alone in its folder, since Relay's environment's `bin` on the PATH would shadow the user's Python.
    """
    program = paths.relay_program()
    script = f'#!/bin/sh\nexec {shlex.join(RELAY)} "$@"\n'
    if files.read_text(program) != script:
        files.write_text(program, script, mode=0o755)
    return program
