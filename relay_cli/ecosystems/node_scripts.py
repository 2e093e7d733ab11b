"""The scripts of a package.json that a command runs."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from relay_cli.ecosystems.documents import parse_json, table
from relay_cli.ecosystems.protocol import Files, join, resolved

MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SEVERAL = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently", "conc")
_FOLDER_OPTIONS = ("--prefix", "--dir", "-C", "--cwd")
_OWN_VERBS = ("ci", "i", "install", "add", "publish", "pack", "audit", "config", "version", "link", "ls", "dedupe")


def of(files: Files, folder: str) -> dict[str, str]:
    scripts = table(parse_json(files.read(join(folder, "package.json"))), "scripts")
    return {name: text for name, text in scripts.items() if isinstance(text, str)}


def named(words: Sequence[str]) -> str | None:
    """The script that a command such as `npm run lint` or `yarn lint` asks for."""
    pairs = pairwise(words)
    operands = [word.strip("'\"") for before, word in pairs if word[0] != "-" and before not in _FOLDER_OPTIONS]
    if not operands or not (words[0] in MANAGERS or tuple(words[:2]) == ("node", "--run")):
        return None
    if operands[0] in ("run", "run-script"):
        return next(iter(operands[1:]), None)
    if words[0] == "npm":
        return "test" if operands[0] in ("test", "t") else None
    return None if operands[0] in _OWN_VERBS or tuple(words[:2]) == ("bun", "test") else operands[0]


def called(files: Files, folder: str, words: Sequence[str]) -> list[tuple[str, str]]:
    """The folder and the text of each script that a command runs."""
    if words[0] in _SEVERAL:
        patterns = [re.sub(r"^(npm|pnpm|yarn|bun)(:| run | )", "", word.strip("'\"")) for word in words[1:]]
        names = [name for pattern in patterns for name in of(files, folder) if fnmatchcase(name, pattern)]
        return [(folder, f"npm run {name}") for name in names]
    if not (name := named(words)):
        return []
    for before, word in pairwise(words):
        if before in _FOLDER_OPTIONS:
            folder = resolved(folder, word.strip("'\"")).removeprefix(".")
    scripts = of(files, folder)
    if name not in scripts:  # all but npm then run an installed program
        is_program = words[0] not in ("npm", "node") and name in words
        return [(folder, " ".join(words[words.index(name) :]))] if is_program else []
    return [(folder, scripts[each]) for each in (f"pre{name}", name, f"post{name}") if each in scripts]
