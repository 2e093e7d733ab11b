"""Which linters rewrite files, how to have one only look, and how to have it mend. No I/O."""

from collections.abc import Sequence
from typing import NamedTuple


class _Modes(NamedTuple):
    looking: tuple[str, ...]  # options with which it only reports; the first is the one to add
    mending: tuple[str, ...]  # likewise
    rewrites_by_default: bool = False


_CHECKS = _Modes(("--check", "--diff", "--check-only", "-c"), (), True)
_FIXES = _Modes((), ("--fix",))
_WRITES = _Modes(("-l", "-d"), ("-w",))
_MODES = {
    "ruff check": _Modes(
        ("--no-fix", "--diff"), ("--fix", "--exit-non-zero-on-fix", "--unsafe-fixes"), True
    ),  # `fix = true`
    **dict.fromkeys(("ruff format", "black", "isort", "cargo fmt", "rustfmt", "oxfmt", "deno fmt"), _CHECKS),
    **dict.fromkeys(("eslint", "xo", "standard", "oxlint", "stylelint", "golangci-lint", "markdownlint"), _FIXES),
    **dict.fromkeys(("gofmt", "gofumpt", "goimports", "shfmt"), _WRITES),
    "prettier": _Modes(("--check", "-c", "--list-different", "-l"), ("--write", "-w")),
    "biome": _Modes((), ("--write", "--apply", "--fix")),
    "codespell": _Modes((), ("--write-changes", "-w")),
    "go fmt": _Modes((), (), True),
}
_USUAL_MENDING = ("--fix", "--write", "--in-place", "-i", "-a", "-A", "--autocorrect")


def rewrites(tool: str, words: Sequence[str]) -> bool:
    if not (modes := _MODES.get(tool)):
        return bool({*_USUAL_MENDING} & {*words})
    return bool({*modes.mending} & {*words}) or (modes.rewrites_by_default and not {*modes.looking} & {*words})


def looking(tool: str, words: Sequence[str]) -> list[str]:
    """The command in a form that fails where it would have rewritten, if it has one."""
    modes = _MODES.get(tool)
    if modes is _WRITES:  # these exit 0 whatever they find, so only a rewritten copy shows it
        return mending(tool, words)
    if not modes or not rewrites(tool, words):
        return list(words)
    kept = [word for word in words if word not in modes.mending]
    return kept if {*modes.looking} & {*kept} else _with(kept, tool, modes.looking[:1])


def mending(tool: str, words: Sequence[str]) -> list[str]:
    """The command that mends what this one finds. Empty if the tool has none."""
    if not (modes := _MODES.get(tool)):
        return list(words) if rewrites(tool, words) else []
    kept = [word for word in words if word not in (*modes.looking, *modes.mending)]
    kept = kept[:-1] if kept[-1] == "--" else kept
    return _with(kept, tool, modes.mending[:1])


def _with(words: list[str], tool: str, options: Sequence[str]) -> list[str]:
    has_verb = words[1:2] == tool.split()[1:] != [] or tool in ("golangci-lint", "biome")
    return [*words[: 1 + has_verb], *options, *words[1 + has_verb :]]
