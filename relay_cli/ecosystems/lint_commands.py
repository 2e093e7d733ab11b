"""Recognise the commands that only lint, format or check types, and take them out of a shell script. No I/O."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from relay_cli.ecosystems import shell_words
from relay_cli.ecosystems.shell_words import ShellWord, SimpleCommand

_LINTERS = re.compile(
    r"eslint(_d)?|prettier|biome|oxlint|oxfmt|xo|(semi|ts-)?standard|jshint|tslint|stylelint|dprint|knip|publint"
    r"|ruff|flake8|black|isort|pylint|mypy|(based)?pyright|pyflakes|pycodestyle|pydocstyle|yapf|autopep8|bandit"
    r"|gofmt|gofumpt|goimports|golint|golangci-lint|staticcheck|revive|rustfmt|rubocop|ktlint|clang-format|clang-tidy"
    r"|shellcheck|shfmt|pre-commit|markdownlint(-cli2?)?|yamllint|actionlint|hadolint|codespell|cspell|typos"
    r"|stubtest|pyrefly|svelte-check|tsd|attw|vulture|interrogate|deptry|lint-imports"
)
LINTING_VERBS = {
    "go": ("vet", "fmt"),
    "cargo": ("clippy", "fmt", "check"),
    "deno": ("lint", "fmt", "check"),
    "dart": ("analyze", "format"),
    "dotnet": ("format",),
    "hatch": ("fmt",),
    "mix": ("format", "credo"),
    "next": ("lint",),
    "ng": ("lint",),
    "ty": ("check",),
}
_LINT_NAME = re.compile(
    r"((check|test)[:_-])?(lint|eslint|prettier|format|fmt|type-?check|ruff|flake8|mypy|pylint|clippy|vet|shellcheck)"
    r"([:_-](check|fix|ci|all|js|ts|css|md|py|go|src|types|style|eslint|prettier))?|lint:\*+|(check[:_-]|test:)types"
)
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun", "turbo")
_TASK_RUNNERS = ("make", "gmake", "just", "run-s", "run-p", "npm-run-all", "npm-run-all2")
_WRAPPERS = re.compile(r"npx|pnpx|bunx|uvx|env|cross-env|time|exec|xargs|shell|node|python[\d.]*|py")
_WRAPPING_VERBS = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "hatch", "rye", "pipx"), ("run", "tool")),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "bundle"), ("exec", "dlx", "x")),
}
_OPTIONS_WITH_VALUE = re.compile(
    r"-[CfF]|--(filter|prefix|dir|cwd|directory|file|justfile|workspace|package|with|from|group|extra|python|project)"
)
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_VARIABLE = re.compile(r"\$[({]?(\w+)[)}]?|\{\{\s*(\w+)\s*\}\}")
_IDLE = ("true", ":", "cd", "pushd", "popd", "echo", "printf", "set", "export", "exit", "source", ".")
_FILTERS = ("grep", "tee", "cat", "wc", "head", "tail", "sort", "read")
_LISTERS = ("find", "git", "ls")


class Stripped(NamedTuple):
    script: str
    does_more: bool  # whether anything is left that could run a test or build something


def is_lint_name(name: str) -> bool:
    """Whether a script or target is named for linting and nothing else."""
    # `test:format` and `test-lint` may well be the tests of a formatter.
    is_test_of_one = re.fullmatch(r"test([_-].*|:(format|fmt))", name)
    return bool(_LINT_NAME.fullmatch(name)) and not is_test_of_one


def strip(script: str, variables: Mapping[str, str] | None = None) -> Stripped:
    """Put `true` in place of each linter. A script that cannot be read stays as it is."""
    try:
        commands = shell_words.commands(script)
    except ValueError:
        return Stripped(script, True)
    parts, position, does_more = [], 0, False
    for command in commands:
        start, end = command.words[0].start, command.words[-1].end
        stripped = _strip_command(command, script, variables or {})
        parts += [script[position:start], stripped.script]
        position, does_more = end, does_more or stripped.does_more
    return Stripped("".join([*parts, script[position:]]), does_more)


def _strip_command(command: SimpleCommand, script: str, variables: Mapping[str, str]) -> Stripped:
    written = [word.value for word in command.words if not _ASSIGNMENT.fullmatch(word.text)]
    words = _unwrapped([*_expanded(written[0], variables), *written[1:]] if written else [])
    program = _program(words[0]) if words else "true"
    # A formatter that is fed, or whose output is kept, is a step of a build.
    is_build_step = command.writes_file or (command.reads_pipe and written[:1] != ["xargs"])
    if words and not is_build_step and only_lints(program, words[1:]):
        return Stripped("true", False)
    is_idle = (
        program in _IDLE
        or (program in ("test", "[", "[[") and bool({"-z", "-n"} & {*words}))
        or (program in _FILTERS and command.reads_pipe)
        or (program in _LISTERS and command.feeds_pipe)
    )
    dropped = list(filter(is_lint_name, operands_of(words[1:]))) if program in _TASK_RUNNERS else []
    runs_script = program in ("sh", "bash") and len(words) == 3 and re.fullmatch(r"-\w*c", words[1])
    parts, position, does_more = [], command.words[0].start, not (is_idle or runs_script)
    for before, word in zip([None, *command.words], command.words, strict=False):
        if before and word.value in dropped and not _OPTIONS_WITH_VALUE.fullmatch(before.value):
            parts.append(script[position : before.end])
            position = word.end
            continue
        for span in _scripts_in(word, is_script=bool(runs_script) and word is command.words[-1]):
            text = script[span.start : span.stop]
            # To make, one word in `$(...)` is a variable.
            inner = strip(text, variables) if " " in text or runs_script else Stripped(text, False)
            parts += [script[position : span.start], inner.script]
            position, does_more = span.stop, does_more or inner.does_more
    return Stripped("".join([*parts, script[position : command.words[-1].end]]), does_more)


def _scripts_in(word: ShellWord, is_script: bool) -> list[range]:
    if not is_script:
        return word.inner
    return [range(word.start + 1, word.end - 1) if word.text[0] in "'\"" else range(word.start, word.end)]


def only_lints(program: str, arguments: Sequence[str]) -> bool:
    operands = operands_of(arguments)
    if _LINTERS.fullmatch(program):
        return True
    if program in ("tsc", "vue-tsc", "tsgo"):
        return "--noEmit" in arguments and "--noEmit false" not in " ".join(arguments)
    if program in _TASK_RUNNERS:
        return bool(operands) and all(map(is_lint_name, operands))
    if program in ("tox", "nox"):
        return len(arguments) == 2 and arguments[0] in ("-e", "-s") and all(map(is_lint_name, arguments[1].split(",")))
    if program in _SCRIPT_RUNNERS and operands:
        names = operands[1:] if operands[0] in ("run", "run-script") else operands
        if program == "turbo" or not names:
            return bool(names) and all(map(is_lint_name, names))
        # Yarn, pnpm and Bun run an installed program where there is no script of that name.
        rest = arguments[arguments.index(names[0]) + 1 :]
        return is_lint_name(names[0]) or (program != "npm" and only_lints(names[0], rest))
    return bool(operands) and operands[0] in LINTING_VERBS.get(program, ())


def _unwrapped(words: list[str]) -> list[str]:
    """Drop the programs that only start another, such as `npx` and `uv run`."""
    while words:
        program, operands = _program(words[0]), operands_of(words[1:])
        if operands and operands[0] in _WRAPPING_VERBS.get(program, ()):
            operands = operands[2:] if operands[:2] == ["tool", "run"] else operands[1:]
        elif not (_WRAPPERS.fullmatch(program) or (_VARIABLE.fullmatch(words[0]) and words[1:2] == ["-m"])):
            break
        is_interpreter = re.fullmatch(r"python[\d.]*|py|node", program)
        if not operands or (is_interpreter and "-m" not in words[:3] and "node_modules/" not in operands[0]):
            break
        words = words[words.index(operands[0], 1) :]
    return words


def operands_of(arguments: Sequence[str]) -> list[str]:
    """Return the arguments that are not options, their values, or assignments."""
    return [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not (word.startswith(("-", "+")) or word.isdigit() or _ASSIGNMENT.fullmatch(word))
        and not _OPTIONS_WITH_VALUE.fullmatch(before)
    ]


def _expanded(word: str, variables: Mapping[str, str]) -> list[str]:
    known = {"MAKE": "make", **variables}
    for _ in range(3):
        word = _VARIABLE.sub(lambda use: known.get(use[1] or use[2], use[0]), word)
    return word.split()


def _program(word: str) -> str:
    return word.rpartition("/")[2].partition("@")[0]
