"""The sessions of nox and the scripts of Hatch, PDM and Poe, each as a script that installs what it needs."""

import ast
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from relay_cli.ecosystems.ci import model
from relay_cli.ecosystems.ci.model import UNKNOWN, CiScript
from relay_cli.ecosystems.documents import items, parse_toml, table, texts
from relay_cli.ecosystems.protocol import Files, join

USUAL = ("test", "tests", "lint", "check", "typecheck", "typing", "types", "mypy")  # where CI names none


def of_nox(files: Files, folder: str, asked: Sequence[str] = ()) -> list[CiScript]:
    source = join(folder, "noxfile.py")
    try:
        module = ast.parse(files.read(source))
    except (SyntaxError, ValueError):
        return []
    constants = {ast.unparse(each.targets[0]): each.value for each in module.body if isinstance(each, ast.Assign)}
    names = [re.sub(r"(-(pypy|\$|\d).*)?(\(.*)?$", "", name) for name in asked]
    names = names or _literal(constants.get("nox.options.sessions"), constants)
    found = []
    for function in (each for each in module.body if isinstance(each, ast.FunctionDef)):
        decorators = " ".join(map(ast.unparse, function.decorator_list))
        name = named[1] if (named := re.search(r"\bname='([^']+)'", decorators)) else function.name
        if "session" in decorators and name in ([each for each in names if "$" not in each] or USUAL):
            calls = sorted((each for each in ast.walk(function) if isinstance(each, ast.Call)), key=lambda c: c.lineno)
            found.append(CiScript(model.lines(_nox_command(call, constants) for call in calls), source, name, folder))
    return found


def _nox_command(call: ast.Call, constants: Mapping[str, ast.expr]) -> str:
    method = (
        call.func.attr if isinstance(call.func, ast.Attribute) and ast.unparse(call.func.value) == "session" else ""
    )
    words = shlex.join(word for argument in call.args for word in _literal(argument, constants))
    return {"install": f"pip install {words}", "run": words, "run_install": words, "run_always": words}.get(method, "")


def _literal(node: ast.expr | None, constants: Mapping[str, ast.expr]) -> list[str]:
    """The words that an argument stands for, as far as its text shows."""
    match node:
        case None | ast.Attribute(attr="posargs"):
            return []
        case ast.Constant(value=str(word)):
            return [word]
        case ast.Starred(value=inner) | ast.BoolOp(values=[ast.Attribute(attr="posargs"), inner]):
            return _literal(inner, constants)
        case ast.List(elts=parts) | ast.Tuple(elts=parts):
            return [word for part in parts for word in _literal(part, constants)]
        case ast.Name(id=name) if name in constants:
            return _literal(constants[name], {key: value for key, value in constants.items() if key != name})
        case ast.Call(func=ast.Attribute(attr="dependency_groups"), args=[_, *groups]):
            return [f"--group={word}" for group in groups for word in _literal(group, constants)]
    return [UNKNOWN]


def of_hatch(files: Files, folder: str, asked: str, arguments: Sequence[str] = ()) -> list[CiScript]:
    """`hatch run ASKED ARGUMENTS`, where ASKED is a script or a program, perhaps after `environment:`."""
    own = table(parse_toml(files.read(join(folder, "hatch.toml"))), "envs")
    environments = own or table(_tools(files, folder), "hatch", "envs")
    name, _, script = asked.rpartition(":")
    name = name.partition(".")[0] or "default"
    keys = table(environments, name)
    is_detached = keys.get("detached") or name == "hatch-test"
    keys = ({} if is_detached else table(environments, str(keys.get("template", "default")))) | keys
    scripts = table(environments, "default", "scripts") | table(keys, "scripts")
    install = ["pip", "install", *texts(keys.get("dependencies")), *texts(keys.get("extra-dependencies"))]
    install += [f"--group={group}" for group in texts(keys.get("dependency-groups"))]
    if not (keys.get("detached") or keys.get("skip-install")):
        install.append(f".[{','.join(texts(keys.get('features')))}]")
    text = model.lines([shlex.join(install), *_expanded(scripts, " ".join([script, *arguments]))])
    source = join(folder, "hatch.toml" if own else "pyproject.toml")
    return [CiScript(text, source, name, folder, {key: str(value) for key, value in table(keys, "env-vars").items()})]


def usual_of_hatch(files: Files, folder: str) -> list[CiScript]:
    environments = table(_tools(files, folder), "hatch", "envs")
    offered = [(name, script) for name in environments for script in table(environments, name, "scripts")]
    wanted = [f"{name}:{script}" for name, script in offered if script in USUAL or (name in USUAL and script == "all")]
    wanted += [
        f"{name}:pytest" for name in ("hatch-test", *USUAL[:2], "default") if "pytest" in str(environments.get(name))
    ]
    return [script for asked in wanted for script in of_hatch(files, folder, asked)]


def named_script(files: Files, folder: str, tool: str, name: str, arguments: Sequence[str] = ()) -> str | None:
    """What `pdm run NAME` or `poe NAME` runs. None if there is no such script."""
    scripts = table(_tools(files, folder), tool, "scripts" if tool == "pdm" else "tasks")
    return model.lines(_expanded(scripts, " ".join([name, *arguments]))) if name in scripts else None


def _tools(files: Files, folder: str) -> dict[str, Any]:
    return table(parse_toml(files.read(join(folder, "pyproject.toml"))), "tool")


def _expanded(scripts: Mapping[str, Any], command: str) -> list[str]:
    """A script may name another. `{args:DEFAULT}` stands for its arguments, which otherwise go last."""
    name, _, arguments = command.partition(" ")
    if name not in scripts:
        return [] if command.startswith("- ") else [command]
    body, others = scripts[name], {key: value for key, value in scripts.items() if key != name}
    if isinstance(body, dict):
        body = next((body[key] for key in ("cmd", "shell", "composite", "sequence") if key in body), None)
        body = shlex.join(texts(body)) if isinstance(scripts[name].get("cmd"), list) else body
    found = []
    for line in (text for each in items(body) for text in texts(table(each).get("cmd", each))):
        filled = re.sub(r"\{args(?::([^}]*))?\}", lambda slot: arguments or slot[1] or "", line)
        filled = filled if "{args" in line else f"{filled} {arguments}".strip()
        found += _expanded(others, re.sub(r"(?<!\$)\{\w[^}]*\}", lambda _: UNKNOWN, filled))
    return found
