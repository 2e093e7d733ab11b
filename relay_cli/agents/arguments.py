"""Build an agent program's command line, and check it against the program's help."""

import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from relay_cli.agents.protocol import Launch
from relay_cli.errors import RelayError
from relay_cli.store import files

_LONGEST_ARGUMENT = 20_000  # Linux refuses one past 128 KiB, and quoting for TOML can make it six times longer
_LONGEST_MESSAGE = 256_000  # a longer one may not fit the model's context, which fails the run; a file is read in parts


def fit(text: str, spill: Path, longest: int = _LONGEST_ARGUMENT) -> str:
    """Return the text if it fits an argument. Otherwise write it to `spill`, and return its opening and that path."""
    if len(text.encode(errors="replace")) <= longest and "\0" not in text:
        return text
    files.write_text(spill, text, 0o600)
    opening = text[:1000].replace("\0", "")
    return f"{opening}\n\n[This is only the opening. Read all of it in {spill} before you begin.]"


def prompt_argument(launch: Launch) -> str:
    return fit(launch.prompt, launch.scratch / "prompt.md")


def prompt_input(launch: Launch) -> str:
    return fit(launch.prompt, launch.scratch / "prompt.md", _LONGEST_MESSAGE)


def given(options: Mapping[str, object]) -> list[str]:
    """Return `--flag=value` for each option that has a value, so that no value can be read as a flag."""
    return [f"{flag}={value}" for flag, value in options.items() if value]


def writable_folders(launch: Launch) -> list[str]:
    return list(dict.fromkeys(str(folder) for folder in launch.writable))


def add_dirs(launch: Launch) -> list[str]:
    return [part for folder in writable_folders(launch) for part in ("--add-dir", folder)]


def absent_from_help(command: Sequence[str], flags: Iterable[str]) -> list[str]:
    known = set(re.findall(r"--\w[\w-]*", ask(*command, "--help").stdout))
    return [flag for flag in flags if flag not in known]


def ask(*argv: str) -> "subprocess.CompletedProcess[str]":
    """Run a command that only prints information about the program, such as its help."""
    try:
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RelayError(f"`{' '.join(argv)}` did not run: {error}") from None
