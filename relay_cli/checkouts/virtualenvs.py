"""Put a thin virtual environment on top of the user's, so that what a run installs leaves theirs as it was."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from relay_cli.checkouts import repointing


def layer(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Make the thin environment in `folder`, and return the variables that use it. With none active, return {}."""
    active = _active(env)
    if not active:
        return {}
    real, thin = active.resolve(), folder.resolve()
    (thin / "bin").mkdir(parents=True)
    shutil.copyfile(real / "pyvenv.cfg", thin / "pyvenv.cfg")
    _add_packages(real, thin)
    _add_programs(repointing.Relocation(real, thin, active))
    theirs = os.path.realpath(real / "bin")
    entries = env.get("PATH", os.defpath).split(os.pathsep)
    path = [str(thin / "bin") if os.path.realpath(entry) == theirs else entry for entry in entries]
    return {"PATH": os.pathsep.join(path), "VIRTUAL_ENV": str(thin)}


def layer_over_base(folder: Path, env: Mapping[str, str], cwd: Path) -> dict[str, str]:
    """Do as `layer` does for a Python that is no virtual environment, such as pyenv's or conda's. With none, return {}.

    A version manager chooses the Python by `cwd`.
    """
    path = env.get("PATH", os.defpath)
    if not (python := shutil.which("python3", path=path)):
        return {}
    argv = [python, "-I", "-m", "venv", "--without-pip", "--system-site-packages", str(folder)]
    if subprocess.run(argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True).returncode:
        return {}
    thin = folder / "bin/python3"
    base = thin.resolve()
    for program in base.parent.iterdir():  # such as pip, which installs for the Python that runs it
        own = folder / "bin" / program.name
        if _is_run_by(program, base) and not os.path.lexists(own):
            own.write_text(f'#!/bin/sh\nexec {shlex.join([str(thin), str(program)])} "$@"\n')
            own.chmod(0o755)
    entries = path.split(os.pathsep)
    place = next((at for at, entry in enumerate(entries) if Path(entry) == Path(python).parent), 0)
    entries.insert(place, str(folder / "bin"))
    return {"PATH": os.pathsep.join(entries), "VIRTUAL_ENV": str(folder)}


def _is_run_by(program: Path, python: Path) -> bool:
    with suppress(OSError), program.open("rb") as file:
        named = re.match(rb"#! ?(/[^\s\0]+)", file.read(1024))
        return bool(named and Path(os.fsdecode(named[1])).resolve() == python)
    return False


def _active(env: Mapping[str, str]) -> Path | None:
    """Find the environment that an install would change. pip goes by the PATH, whatever VIRTUAL_ENV says."""
    programs = [shutil.which(name, path=env.get("PATH", os.defpath)) for name in ("python3", "python", "pip")]
    folders = [Path(program).parent.parent for program in programs if program] + [Path(env.get("VIRTUAL_ENV", ""))]
    return next((each for each in folders if each.is_absolute() and os.path.isfile(each / "pyvenv.cfg")), None)


def _add_packages(real: Path, thin: Path) -> None:
    if (real / "lib64").is_symlink():
        (thin / "lib64").symlink_to("lib")
    for packages in real.glob("lib*/*/site-packages"):
        own = thin / packages.relative_to(real)
        if not own.exists():
            own.mkdir(parents=True)
            # Python reads these files in order of name, so an editable install here comes first.
            # Unlike a bare path, `addsitedir` also follows the user's own editable installs.
            (own / "~relay.pth").write_text(f"import site; site.addsitedir({str(packages)!a})\n")


def _add_programs(move: repointing.Relocation) -> None:
    """Copy scripts and links, re-pointed. A compiled program may be large, and gets a link."""
    theirs, own = move.source / "bin", move.target / "bin"
    programs = list(theirs.glob("*"))
    for program in programs:
        if program.is_symlink() or repointing.is_text_file(program):
            shutil.copy(program, own, follow_symlinks=False)
    repointing.repoint(move, theirs, own, "bin")
    for program in programs:
        if program.name != "__pycache__" and not os.path.lexists(own / program.name):
            (own / program.name).symlink_to(program)
