"""Run tests without the linter, which would fail broken code for reasons of its own."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from relay_cli.checkouts import layout
from relay_cli.checks import planning
from relay_cli.ecosystems import entry_points, lint_commands
from relay_cli.ecosystems.documents import parse_json, table
from relay_cli.ecosystems.shell_words import SHEBANG
from relay_cli.git import trees
from relay_cli.git.trees import Entry

_STARTED_BY = {
    "package.json": {"npm", "pnpm", "yarn", "bun", "turbo", "lerna", "nx", "--run"},
    **{name: {"make", "gmake", "MAKE"} for name in entry_points.FILES["make"]},
    **{name: {"just"} for name in entry_points.FILES["just"]},
}
_NOT_OURS = re.compile(r"(^|/)(node_modules|_*fixtures?_*|testdata|templates?)/")
_RULE = re.compile(r"^@?([^\s#:=][^:\n]*):(?!:?=)(.*)((?:\n(?:[ \t#].*)?$)*)", re.MULTILINE)
_RECIPE_LINE = re.compile(r"^([ \t]+[@+-]*)((?:.*\\\r?\n)*[^\r\n]*)", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:export )?(\w+)\s*[:?]?=[ \t]*(.*)", re.MULTILINE)
_WITHOUT_TARGET = re.compile(r"\b(g?make|MAKE\)|just)( +(-[Cf] +\S+|-\S+|\d+|\w+=\S*))* *($|[;&|)>])", re.MULTILINE)
_FIRST_RULE = "the first rule"  # stands among the words where make or just is given no target
_MOST_REMEMBERED = 4096

_texts: dict[str, str] = {}  # by blob


class _Edited(NamedTuple):
    text: str
    words: frozenset[str]  # of the commands that are left in the parts that run


def without(command: str) -> str | None:
    """Return a shell command with `true` in place of its linters, or None if it does nothing else."""
    stripped = lint_commands.strip(command)
    return stripped.script if stripped.does_more or stripped.script == command else None


def edits(repo: Path, tree: str, commands: Iterable[str]) -> dict[str, bytes]:
    """Return new contents, without linters, for the package scripts, recipes and shell scripts that commands reach."""
    return dict(_edits(repo, tree, tuple(commands)))


@lru_cache(maxsize=64)
def _edits(repo: Path, tree: str, commands: tuple[str, ...]) -> Mapping[str, bytes]:
    files = {path: entry for path, entry in layout.entries(repo, tree).items() if _may_hold_commands(path, entry)}
    words = _words(without(command) or "" for command in commands)
    if len(_texts) > _MOST_REMEMBERED:
        _texts.clear()
    with trees.reader(repo) as read:
        while True:
            found, more = {}, set(words)
            for path, entry in files.items():
                if editor := _editor(path, words):
                    if (text := _texts.get(entry.blob)) is None:
                        text = _texts[entry.blob] = read(entry).decode(errors="surrogateescape")
                    edited = editor(text, words)
                    more |= edited.words
                    if edited.text != text:
                        found[path] = edited.text.encode(errors="surrogateescape")
            if more == words:
                return found
            words = frozenset(more)


def _may_hold_commands(path: str, entry: Entry) -> bool:
    name = path.rpartition("/")[2]
    is_candidate = name in _STARTED_BY or name.endswith((".sh", ".bash")) or "." not in name
    return is_candidate and entry.is_file and not _NOT_OURS.search(path)


def _editor(path: str, words: frozenset[str]) -> Callable[[str, frozenset[str]], _Edited] | None:
    parts = path.split("/")
    if starters := _STARTED_BY.get(parts[-1]):
        if not starters & words:
            return None
        return _package_scripts if parts[-1] == "package.json" else _recipes
    if path.endswith((".sh", ".bash")):
        return _shell_script if any("/".join(parts[start:]) in words for start in range(len(parts))) else None
    return _script_if_shell if path in words else None


def _words(commands: Iterable[str]) -> frozenset[str]:
    text = "\n".join(commands)
    found = planning.named_files([text])
    if _WITHOUT_TARGET.search(text):
        found.add(_FIRST_RULE)
    # `concurrently` writes a script as `npm:unit`, and a script finds its neighbour as `$here/unit.sh`.
    return frozenset(found | {re.sub(r"^npm:|^(\$[^/]*|\.\.)?/", "", word) for word in found})


@lru_cache(maxsize=_MOST_REMEMBERED)
def _package_scripts(text: str, words: frozenset[str]) -> _Edited:
    manifest = parse_json(text)
    scripts = {name: script for name, script in table(manifest, "scripts").items() if isinstance(script, str)}
    patterns = [word for word in words if re.match(r"[\w:-]+\*", word)]
    reached = {}
    for name, script in scripts.items():
        is_named = name in words or re.sub(r"^(pre|post)", "", name) in words
        if is_named or any(fnmatchcase(name, pattern) for pattern in patterns):
            reached[name] = "true" if lint_commands.is_lint_name(name) else lint_commands.strip(script).script
    if any(scripts[name] != script for name, script in reached.items()):
        text = json.dumps(manifest | {"scripts": manifest["scripts"] | reached}, indent=2) + "\n"
    return _Edited(text, _words(reached.values()))


@lru_cache(maxsize=_MOST_REMEMBERED)
def _recipes(text: str, words: frozenset[str]) -> _Edited:
    variables = {name: value.strip().strip("'\"") for name, value in _DEFINITION.findall(text)}
    left = [value for name, value in variables.items() if name in words]
    default = next((rule for rule in _RULE.finditer(text) if rule[1][0] != "." and "=" not in rule[1]), None)

    def edit_rule(rule: re.Match[str]) -> str:
        names = rule[1].split()
        is_default = _FIRST_RULE in words and default is not None and rule.start() == default.start()
        if not (is_default or words.intersection(names)):
            return rule[0]
        left.append(rule[2])
        if rule[3].lstrip().startswith("#!") and not SHEBANG.match(rule[3].lstrip()):  # just runs it in that language
            return rule[0]
        is_lint = all(map(lint_commands.is_lint_name, names)) and not re.search(r"\$@| -o ", rule[3])  # else it builds

        def edit_line(line: re.Match[str]) -> str:
            if not line[2] or line[2].startswith("#"):
                return line[0]
            left.append("true" if is_lint else lint_commands.strip(line[2], variables).script)
            return f"{line[1]}{left[-1]}"

        return text[rule.start() : rule.start(3)] + _RECIPE_LINE.sub(edit_line, rule[3])

    edited = _RULE.sub(edit_rule, text)
    return _Edited(edited, _words(left))


@lru_cache(maxsize=_MOST_REMEMBERED)
def _shell_script(text: str, words: frozenset[str]) -> _Edited:
    edited = lint_commands.strip(text).script
    return _Edited(edited, _words([re.sub(r"(?m)^\s*#.*", "", edited)]))


def _script_if_shell(text: str, words: frozenset[str]) -> _Edited:
    return _shell_script(text, words) if SHEBANG.match(text) else _Edited(text, frozenset())
