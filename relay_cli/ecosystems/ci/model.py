"""The scripts that CI and task runners hold, and the single commands that they come to."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from relay_cli.ecosystems.protocol import FileChoice

UNKNOWN = "$UNKNOWN"  # stands for a value that only CI has
NEEDS_SECRET, NEEDS_SERVICE, MAY_DEPLOY = "needs a secret", "needs a service", "may deploy"
NEEDS_FOLDER = "runs outside the repository's own files"
SERVER = re.compile(
    r"(?i)://|localhost|127\.0\.0\.1|[a-z]:\d{4,5}\b|\w\.(com|org|net|io|internal)\b"
    r"|postgres|postgis|mysql|mariadb|mssql|oracle|mongo|redis(?!t)|memcached|rabbitmq|kafka|elasticsearch"
)
# What CI tries beside its usual run
SIDE_RUN = re.compile(
    r"(?i)(?<![a-z])(min|minimum|minimal|lowest|oldest|msrv|nightly|beta|devel|dev|main|master|pre|future|head"
    r"|experimental|pypy|miri|bench\w*|fuzz\w*|docs?|e2e|examples?|downstream)(?![a-z])|django(main|master|dev)"
)

Kind = Literal["install", "test", "lint", "other"]


@dataclass(frozen=True)
class CiScript:
    text: str  # for a shell
    source: str  # the file that holds it
    job: str  # the scripts of one job share what they install
    folder: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    withheld: str = ""  # why Relay must not run it
    files: FileChoice | None = None  # those that a pre-commit hook is given
    rewrites: bool = False
    is_run_whole: bool = False  # so none of its commands may be passed over


@dataclass(frozen=True)
class CiStep:
    """One simple command, less the programs that only start it."""

    words: tuple[str, ...]  # as written, with their quotes
    kind: Kind
    script: CiScript  # with the folder and variables as they are at this command
    through: tuple[str, ...] = ()  # the commands that lead to it, outermost first: "make test", "npm run lint"

    @property
    def values(self) -> list[str]:
        return [unquoted(word) for word in self.words]

    @property
    def job(self) -> tuple[str, str]:
        return self.script.source, self.script.job


def unquoted(word: str) -> str:
    return re.sub(r"""'([^']*)'|"([^"]*)\"""", lambda quoted: quoted[1] or quoted[2] or "", word)


def python_distance(version: str) -> int | None:
    """How far "3.12", "py312" or "pypy3.10" is from this machine's Python. None if it names no Python."""
    named = re.fullmatch(r"(py|python|pypy|graalpy)?-?(?:3\.?(\d+|x)?|2\.?7)?(t|-dev|\.[\dx]+)?", version)
    if not named or not (named[1] or re.match(r"[23]\.", version)):
        return None
    if named[1] in ("pypy", "graalpy") or named[3] in ("t", "-dev") or re.match(r"\D*2", version):
        return 100
    return abs(int(named[2]) - sys.version_info.minor) if named[2] and named[2] != "x" else 0


def lines(commands: Iterable[str]) -> str:
    return "\n".join(filter(None, commands))
