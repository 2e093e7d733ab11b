"""tox's environments, each as a script that installs what it needs and runs its commands."""

import configparser
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from relay_cli.ecosystems.ci import model
from relay_cli.ecosystems.ci.model import UNKNOWN, CiScript
from relay_cli.ecosystems.documents import items, parse_toml, table, texts
from relay_cli.ecosystems.protocol import Files, join

_CONDITION = re.compile(r"([\w!{},.\s-]+):\s+(.*)")
_PLACES = {"envpython": "python", "toxinidir": ".", "toxroot": ".", "/": "/", ":": ":", "": ":"}
_MOST_NAMES = 2000

Sections = Mapping[str, Mapping[str, Any]]  # "tox", "testenv" and "testenv:NAME", whose keys have no underscores


class _Settings(NamedTuple):
    source: str
    sections: Sections


def scripts(files: Files, folder: str, asked: Sequence[str] = ()) -> list[CiScript]:
    """The environments that `tox -e ASKED` runs on this machine, those that install the most first."""
    source, sections = _read(files, folder)
    listed = _names(",".join(texts(sections.get("tox", {}).get("envlist"))))
    names = [name for text in asked if "$" not in text for name in _names(text)]
    if not asked:
        names = listed or ["py"]
    elif not names:  # CI works the name out from its Python
        names = [name for name in listed if _distance(name) is not None] or ["py"]
    nearest = min((far for name in names if (far := _distance(name)) is not None), default=None)
    fitting = [name for name in names if _distance(name) in (None, nearest)] if sections else []
    found = [_script(_Settings(source, sections), folder, name) for name in sorted(set(fitting), reverse=True)]
    return sorted(found, key=lambda each: (bool(model.SIDE_RUN.search(each.job)), -len(each.text.partition("\n")[0])))


def _read(files: Files, folder: str) -> _Settings:
    in_pyproject = table(parse_toml(files.read(join(folder, "pyproject.toml"))), "tool", "tox")
    as_ini = {name: files.read(join(folder, name)) for name in ("tox.ini", "setup.cfg")}
    for name, text in (as_ini | {"pyproject.toml": str(in_pyproject.get("legacy_tox_ini", ""))}).items():
        if "[testenv" in text:
            return _Settings(join(folder, name), _of_ini(text))
    own = parse_toml(files.read(join(folder, "tox.toml")))
    if not (root := own or in_pyproject):
        return _Settings("", {})
    sections = {"tox": root, "testenv": table(root, "env_run_base")}
    sections |= {f"testenv:{name}": table(each) for name, each in table(root, "env").items()}
    plain = {name: {key.replace("_", ""): value for key, value in keys.items()} for name, keys in sections.items()}
    return _Settings(join(folder, "tox.toml" if own else "pyproject.toml"), plain)


def _of_ini(text: str) -> Sections:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    sections: dict[str, dict[str, str]] = {}
    for head in parser.sections():
        keys = {key.replace("_", ""): value for key, value in parser[head].items()}
        is_environment = head.startswith("testenv:")
        for name in [f"testenv:{each}" for each in _names(head[8:])] if is_environment else [head.removeprefix("tox:")]:
            sections[name] = sections.get(name, {}) | keys
    return sections


def _names(text: str) -> list[str]:
    """Expand a list such as `lint, py{39,310-312}-a`."""
    waiting, found = [each.strip() for each in re.split(r"[,\n](?![^{]*\})", text) if each.strip()], list[str]()
    while waiting and len(found) + len(waiting) < _MOST_NAMES:
        name = waiting.pop(0)
        if not (group := re.search(r"\{([^{}]*)\}", name)):
            found.append(name)
            continue
        choices: list[object] = []
        for choice in map(str.strip, group[1].split(",")):
            span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", choice)
            choices += range(int(span[1]), int(span[2]) + 1) if span else [choice]
        waiting[:0] = [f"{name[: group.start()]}{choice}{name[group.end() :]}" for choice in choices]
    return found


def _distance(name: str) -> int | None:
    return next((far for factor in name.split("-") if (far := model.python_distance(factor)) is not None), None)


def _script(settings: _Settings, folder: str, name: str) -> CiScript:
    keys = {**settings.sections.get("testenv", {}), **settings.sections.get(f"testenv:{name}", {})}

    def values(key: str) -> list[str]:
        return [_filled(line) for line in _lines(settings.sections, keys.get(key), name, 4)]

    def words(key: str) -> list[str]:
        return " ".join(values(key)).replace(",", " ").split()

    install = ["pip", "install", *(f"--group={group}" for group in words("dependencygroups"))]
    for line in values("deps"):
        install += line.split() if line.startswith("-") else [line]
    if str(keys.get("skipinstall")).lower() != "true" and keys.get("package") != "skip":
        install.append(f".[{','.join(words('extras'))}]")
    assignments = (line.partition("=") for line in values("setenv") if "=" in line)
    variables = {key.strip(): value.strip() for key, _, value in assignments}
    commands = [line.removeprefix("!") for line in values("commands") if not line.startswith("-")]  # `-` may fail
    moves = [f"cd {shlex.quote(place)}" for place in values("changedir")]
    text = model.lines([shlex.join(install), *moves, *values("commandspre"), *commands])
    return CiScript(text, settings.source, name, folder, variables)


def _lines(sections: Sections, value: object, name: str, depth: int) -> list[str]:
    """The lines of a setting that hold for an environment."""
    if isinstance(value, dict):
        return [f"{key}={each}" for key, each in value.items() if isinstance(each, str)]
    if isinstance(value, list):
        return [shlex.join(_words(each)) if isinstance(each, list) else each for each in value if not table(each)]
    found = []
    for line in filter(None, map(str.strip, re.sub(r"\\\n\s*", " ", "\n".join(texts(value))).splitlines())):
        if condition := _CONDITION.fullmatch(line):
            if not any(_holds(each, name) for each in _names(condition[1])):
                continue
            line = condition[2]
        if (other := re.search(r"\{\[([^\]]+)\](\w+)\}", line)) and depth:
            inner = _lines(sections, sections.get(other[1], {}).get(other[2].replace("_", "")), name, depth - 1)
            found += inner if other[0] == line else [line.replace(other[0], " ".join(inner))]
        else:
            found.append(line)
    return found


def _words(command: Sequence[object]) -> list[str]:
    """In TOML, a table stands for the arguments that tox was given, and holds their default."""
    return [word for part in command for word in texts(items(table(part).get("default", part)))]


def _holds(condition: str, name: str) -> bool:
    factors = name.split("-")
    return all(part.startswith("!") != (part.removeprefix("!") in factors) for part in condition.split("-"))


def _filled(line: object) -> str:
    def value_of(use: re.Match[str]) -> str:
        name, _, default = use[1].partition(":")
        if name in ("posargs", "env"):
            return default if name == "posargs" else default.partition(":")[2]
        return _PLACES.get(name.replace("_", ""), UNKNOWN)

    text = str(line)
    for _ in range(3):
        text = re.sub(r"\{([^{}]*)\}", value_of, text)
    return text
