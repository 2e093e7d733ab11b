"""What every launch of an agent has: its permission mode, Relay's variables, and a way to run `relay`."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from relay_cli import agents
from relay_cli.agents.protocol import Agent, Launch
from relay_cli.config import user
from relay_cli.store import files, paths


def prepare(
    address: str, agent: Agent, cwd: Path, prompt: str, writable: Sequence[Path], env: Mapping[str, str]
) -> Launch:
    program = relay_program()
    variables = {
        "RELAY_SESSION": address,
        "RELAY_AGENT": agent.name,
        "RELAY_HOME": str(paths.home()),
        "RELAY_BIN": str(program),
        "RELAY_PHASE": "",
        "PATH": os.pathsep.join([str(program.parent), os.environ.get("PATH", os.defpath)]),
    }
    return Launch(
        cwd=cwd,
        prompt=prompt,
        mode=agents.mode_of(agent, user.load()),
        scratch=paths.make_dir(paths.session_dir(address) / "scratch"),
        writable=[paths.home(), *writable],
        env={**variables, **env},
    )


def relay_program() -> Path:
    """This very Relay, alone in a folder: its environment's `bin` on the PATH would shadow the user's Python."""
    program = paths.home() / "run" / "bin" / "relay"
    script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m relay_cli "$@"\n'
    if files.read_text(program) != script:
        files.write_text(program, script, mode=0o755)
    return program
