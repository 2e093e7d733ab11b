"""Tell what one simple command is for, and take off the programs that only start it."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from relay_cli.ecosystems import lint_commands
from relay_cli.ecosystems.ci import pre_commit
from relay_cli.ecosystems.ci.model import CiStep, Kind, unquoted

_STARTERS = re.compile(
    r"(uv|poetry|pipenv|rye|pipx|coverage) run|uv tool run|(npm|pnpm|yarn|bundle) exec|pnpm dlx"
    r"|uvx|npx|bunx|pnpx|env|cross-env|time|exec|nyc|c8"
)
_TAKES_VALUE = re.compile(
    r"--(with(-\w+)?|from|spec|python|group|(only|no)-group|extra|package|project|directory|resolution|env-file"
    r"|source|include|omit|rcfile|data-file|context|concurrency|reporter|lines|branches|functions|statements)"
)
_INSTALLS = re.compile(
    r"(uv )?pip3? install|uv (sync|tool install)|(poetry|pdm|pipenv|rye) (install|sync)|pipx install|flit install"
    r"|(npm|pnpm|yarn|bun) (ci|i|install|clean-install)( |$)|yarn( -|$)|go (mod download|install|get)|cargo fetch"
    r"|(bundle|composer) (install|update)|dotnet restore"
)
_TESTS = re.compile(
    r"(?:python3 (?:-\S+ (?:[^-\s]\S* )?)*?-m )?(pytest|unittest|nose2|django(?:-admin)?(?= test\b))( |$)"
    r"|python3 (?:-\S+ )*\S*?(manage\.py(?= test\b)|\brun_?tests?\.py)( |$)"
    r"|(jest|vitest|_?mocha|ava|tape?|uvu|jasmine|borp|bnt|rspec|phpunit|pest|ctest|gotestsum)( |$)"
    r"|((?:node|tsx)(?= .*--test\b)|(?:go|cargo|bun|deno|dotnet|rake|react-scripts) test|cargo nextest)( |$)"
    r"|(?:\./)?(mvn|gradle)w? .*\b(test|verify|check)\b"
)
_PLUMBING = re.compile(
    r"(echo|printf|set|unset|true|false|:|exit|source|\.|\[\[?|test|ls|cat|pwd|mkdir|touch|cp|mv|rm|ln|chmod|tee|which"
    r"|for|case|local|return|shift|trap|read|sleep|grep|sed|awk|tr|cut|head|tail|sort|wc|find|dirname|command|printenv"
    r"|corepack|rustup|nvm|virtualenv|venv|site|git (config|fetch|status|log|rev-parse|submodule|checkout)"
    r"|uv (venv|python|cache|pip (list|freeze))|pip3? (list|freeze|cache|config|uninstall)"
    r"|(npm|poetry|pnpm) (config|ls)|go (env|version)|coverage (erase|combine|xml|html|lcov|json)|codecov|coveralls"
    r"|\S+ (--version|-V+|-v)$|npm -s ls)( |$)"
)


class Command(NamedTuple):
    words: list[str]
    variables: Mapping[str, str]
    installs: list[str]  # the `uv sync` or `pip install` that a starter such as `uv run --group test` implies


def unwrapped(written: Sequence[str]) -> Command:
    words, variables, installs = list(written), {}, list[str]()
    flags: list[str] = []  # Python's own, such as -W error
    while words:
        if assigned := re.fullmatch(r"(\w+)=(.*)", words[0], re.DOTALL):
            variables[assigned[1]] = unquoted(assigned[2])
            words.pop(0)
            continue
        words[0] = _program(words[0])
        if words[0] == "python3" and "-m" in words[1:-1] and (own := _pythons_flags(words)) is not None:
            flags, words = [*flags, *own], words[len(own) + 2 :]
            if words[0] in ("pytest", "unittest", "django", "nose2"):
                return Command(["python3", *flags, "-m", *words], variables, installs)
            continue
        length = next((n for n in (3, 2, 1) if _STARTERS.fullmatch(" ".join(words[:n]))), 0)
        if not length:
            break
        starter, (options, words) = " ".join(words[:length]), _split_options(words[length:])
        if starter == "coverage run" or words[:1] == ["-m"] or (starter == "uv run" and words and ".py" in words[0]):
            words = words if words and "/bin/" in words[0] else ["python3", *words]
        if starter == "uv run":
            installs.append(" ".join(["uv", "sync", *options]))
        elif starter in ("uvx", "uv tool run", "pipx run") and words:
            named = [after for before, after in pairwise(options) if before[2:] in ("from", "spec")]
            installs.append(" ".join(["pip", "install", *(named or [words[0].replace("@", "==")]), *options]))
            words[0] = re.split("[@=]", unquoted(words[0]))[0]
    return Command(words, variables, installs)


def _program(word: str) -> str:
    name = re.sub(r"^.*(env\S*|\.local|GOPATH\W*|/go)/bin/|^.*node_modules/\.bin/", "", unquoted(word))
    return "python3" if re.fullmatch(r"python[\d.]*", name) else "pytest" if name == "py.test" else name


def _pythons_flags(words: Sequence[str]) -> list[str] | None:
    """The words between `python` and its `-m`. None if that belongs to a script."""
    between = words[1 : words.index("-m")]
    pairs = zip(["", *between], between, strict=False)
    return list(between) if all(word.startswith("-") or before in ("-W", "-X") for before, word in pairs) else None


def _split_options(words: Sequence[str]) -> tuple[list[str], list[str]]:
    count = 0
    while count < len(words) and words[count].startswith(("-", "$")) and words[count] != "-m":
        count += 2 if _TAKES_VALUE.fullmatch(words[count]) else 1
    return [word for word in words[:count] if word != "--"], list(words[count:])


def kind_of(words: Sequence[str]) -> Kind | None:
    """None for what only arranges things, such as `echo`."""
    values = [unquoted(word) for word in words]
    text = " ".join(values)
    if not values or _PLUMBING.match(text):
        return None
    if _INSTALLS.match(text):
        return "install"
    if _TESTS.match(text):
        return "test"
    is_task = values[0] in ("make", "gmake", "just", "tox", "nox", "hatch", "npm", "pnpm", "yarn", "bun", "turbo")
    is_linter = lint_commands.only_lints(values[0], values[1:]) or values[0] in pre_commit.PROGRAMS
    return "lint" if is_linter and not is_task and values[0] != "pre-commit" else "other"


def tool_of(step: CiStep) -> str:
    """What tells one test runner or linter from another: "pytest", "go test", "ruff format"."""
    values = step.values
    if step.kind == "test" and (runner := _TESTS.match(" ".join(values))):
        return next(filter(None, runner.groups()))
    operands = lint_commands.operands_of(values[1:])
    if values[0] == "ruff":
        return "ruff format" if operands[:1] == ["format"] else "ruff check"
    return " ".join([values[0], *operands[:1]]) if values[0] in lint_commands.LINTING_VERBS else values[0]
