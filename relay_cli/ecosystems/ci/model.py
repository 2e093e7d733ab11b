"""The scripts that CI and task runners hold, and the single commands that they come to."""

import re
import sys
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from relay_cli.ecosystems.protocol import FileChoice

UNKNOWN = "$UNKNOWN"  # stands for a value that only CI has
NEEDS_SECRET, NEEDS_SERVICE, MAY_DEPLOY = "needs a secret", "needs a service", "may deploy"
NEEDS_FOLDER = "runs outside the repository's own files"
SERVER = re.compile(
    r"(?i)://|localhost|127\.0\.0\.1|[a-z]:\d{4,5}\b|\w\.(com|org|net|io|internal)\b"
    r"|postgres|postgis|mysql|mariadb|mssql|oracle|mongo|redis(?!t)|memcached|rabbitmq|kafka|elasticsearch"
)
_MOST_VALUES = 100_000
# What CI tries beside its usual run
SIDE_RUN = re.compile(
    r"(?i)(?<![a-z])(min|minimum|minimal|lowest|oldest|msrv|nightly|beta|devel|dev|main|master|pre|future|head"
    r"|experimental|pypy|miri|bench\w*|fuzz\w*|docs?|e2e|examples?|downstream)(?![a-z])|django(main|master|dev)"
)

Kind = Literal["install", "test", "lint", "other"]


@dataclass(frozen=True)
class Script:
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
class Step:
    """One simple command, less the programs that only start it."""

    words: tuple[str, ...]  # as written, with their quotes
    kind: Kind
    script: Script  # with the folder and variables as they are at this command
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


def table(value: object, *keys: str) -> dict[Any, Any]:
    """The table under these keys, or an empty one."""
    if not isinstance(value, dict):
        return {}
    return table(value.get(keys[0]), *keys[1:]) if keys else value


def items(value: object) -> list[Any]:
    """A list as it is, and a single value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def texts(value: object) -> list[str]:
    return [each for each in items(value) if isinstance(each, str)]


def lines(commands: Iterable[str]) -> str:
    return "\n".join(filter(None, commands))


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return {}


def parse_yaml(text: str) -> dict[Any, Any]:
    """Every scalar stays text, so that Python 3.10 is not 3.1 and `on` is not true. Unknown tags are passed over."""
    if not text.strip():
        return {}
    import yaml

    try:
        document = table(yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except (yaml.YAMLError, RecursionError):
        return {}
    return {} if _is_endless(document) else document


def _is_endless(document: object) -> bool:
    """Aliases let a few lines stand for billions of values."""
    values = [document]
    for value in values:
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if len(values) > _MOST_VALUES:
            return True
    return False


def merged(value: object) -> dict[Any, Any]:
    """A YAML table with its `<<` keys applied."""
    found: dict[Any, Any] = {}
    for base in items(table(value).get("<<")):
        found |= merged(base)
    return found | {key: entry for key, entry in table(value).items() if key != "<<"}
