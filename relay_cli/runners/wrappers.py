"""Step in where a check starts a program, however deep in a script or Makefile."""

import os
import shlex
import shutil
from dataclasses import replace

from relay_cli.runners.protocol import CheckRun

# A runner may write one report only. Where the user asks for one, that is the one to read.
_LINK_REPORT = 'link_report() { case $1 in /*) ln -s "$1" "$2" ;; *) ln -s "$PWD/$1" "$2" ;; esac; }'


def wrap_program(run: CheckRun, name: str, script: str) -> CheckRun:
    """Put a shell script in front of a program on the PATH. It finds that in $program, and the reports in $reports."""
    path = run.env.get("PATH", os.defpath)
    if not (program := shutil.which(name, path=path)):
        return run
    wrapper = run.reports / f"{name}-wrapper" / name
    wrapper.parent.mkdir(exist_ok=True)
    # A version manager's launcher may look the program up again, and must not find the wrapper for ever.
    again = f'[ "$RELAY_WRAPPED" = $$ ] && PATH={shlex.quote(path)} exec "$program" "$@"\nexport RELAY_WRAPPED=$$'
    places = f"program={shlex.quote(program)} reports={shlex.quote(str(run.reports))}"
    wrapper.write_text(f'#!/bin/sh\n{places}\n{again}\n{_LINK_REPORT}\n{script}\nexec "$program" "$@"\n')
    wrapper.chmod(0o755)
    return replace(run, env={**run.env, "PATH": f"{wrapper.parent}{os.pathsep}{path}"})
