"""Follow CI's scripts through the task runners and other scripts that they call, down to single commands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from relay_cli.ecosystems import entry_points, node_scripts, shell_words
from relay_cli.ecosystems.ci import commands, github, gitlab, model, pre_commit, tasks, tox
from relay_cli.ecosystems.ci.model import CiScript, CiStep, unquoted
from relay_cli.ecosystems.documents import parse_yaml, texts
from relay_cli.ecosystems.protocol import Files, holds, join, resolved

_MOST_NESTED = 8
_VARIABLE = re.compile(r"\$(\w+|[@*])|\$\{(\w+|[@*])(?::?-([^}]*))?\}")
_STARTS_SERVICE = re.compile(
    r"(?m)^[^#\n]*\b((docker|podman)[ -]compose\b.* (up|start)|(docker|podman) run\b.* (-d|--detach|-p)"
    r"|(systemctl|brew services) (re)?start|service \S+ (re)?start|pg_ctl\w*|redis-server|mongod|mysqld)(\s|$)"
)
_SERVER_OPTION = re.compile(r"--?([\w-]*-)?(host(name)?|server|dsn|ur[il]|endpoint)(=.*)?")
_MAY_FAIL = re.compile(r" *\|\| (true|:|exit 0)")
_HARMLESS = ("echo", "printf", "true", ":", "set", "exit")


def steps(files: Files) -> list[CiStep]:
    """All that CI runs, its usual jobs first. Task runners supply the tests or linters that it lacks."""
    if "ci" not in files.remembered:
        found = _flattened(files, [*github.scripts(files), *gitlab.scripts(files)])
        found.sort(key=lambda step: bool(model.SIDE_RUN.search(step.script.job)))
        if not any(step.script.source == pre_commit.FILE for step in found):  # pre-commit.ci needs no workflow
            found += _flattened(files, list(pre_commit.scripts(files)))
        from_ci = [step for step in found if step.script.source != pre_commit.FILE or step.through]
        lacking = {"test", "lint"} - {step.kind for step in from_ci}
        own = _flattened(files, _usual_tasks(files)) if lacking else []
        own = [step for step in own if step.script.source != pre_commit.FILE]
        files.remembered["ci"] = found + [step for step in own if step.kind in ("install", *lacking)]
    known: list[CiStep] = files.remembered["ci"]
    return known


def steps_of(files: Files, folder: str, command: str) -> list[CiStep]:
    """What a shell command comes to, when it is run in a folder."""
    return _flattened(files, [CiScript(command, "", "", folder)])


def all_steps_of(files: Files, folder: str, command: str) -> list[CiStep]:
    """The same with nothing passed over, such as `rm` or what may fail. It tells whether a script is safe to run."""
    return _flattened(files, [CiScript(command, "", "", folder, is_run_whole=True)])


def in_package(files: Files, folder: str, *manifests: str) -> list[CiStep]:
    """CI's steps that run in a package's folder, or below it and in no other package with such a manifest."""
    roots = {folder, *files.folders_with(*manifests)}

    def owner(step: CiStep) -> str | None:
        return max((root for root in roots if holds(root, step.script.folder)), key=len, default=None)

    return [step for step in steps(files) if owner(step) == folder]


def _usual_tasks(files: Files) -> list[CiScript]:
    found = []
    for folder in files.folders_with("tox.ini", "tox.toml", "noxfile.py", "pyproject.toml", "setup.cfg"):
        found += [*tox.scripts(files, folder), *tasks.of_nox(files, folder), *tasks.usual_of_hatch(files, folder)]
        named = (tasks.named_script(files, folder, tool, name) for tool in ("pdm", "poe") for name in tasks.USUAL)
        if text := model.lines(filter(None, named)):
            found.append(CiScript(f"pdm install\n{text}", join(folder, "pyproject.toml"), "scripts", folder))
    for folder in files.folders_with(*(name for names in entry_points.FILES.values() for name in names)):
        for entry in entry_points.find(files, folder):
            found.append(CiScript(model.lines(entry.checks), f"{entry.program} in {folder or '.'}", "checks", folder))
    return found


def _flattened(files: Files, scripts: Sequence[CiScript]) -> list[CiStep]:
    followed: set[str] = set()
    serving = {(script.source, script.job) for script in scripts if _STARTS_SERVICE.search(script.text)}
    found: list[CiStep] = []
    for script in scripts:
        if (script.source, script.job) in serving:
            script = _withheld(script, model.NEEDS_SERVICE)
        found += _of_script(files, script, (), followed)
    return found


def _withheld(script: CiScript, reason: str) -> CiScript:
    return replace(script, withheld=script.withheld or reason)


def _of_script(files: Files, script: CiScript, through: tuple[str, ...], followed: set[str]) -> Iterator[CiStep]:
    text, local = script.text, dict[str, str]()  # `local` are the shell's own variables, which no command inherits
    if _STARTS_SERVICE.search(text):
        script = _withheld(script, model.NEEDS_SERVICE)
    folders = {tuple[int, ...](): [script.folder]}  # by subshell, each with those that `pushd` has left
    for command in _commands(text):
        around = max((each for each in folders if command.subshells[: len(each)] == each), key=len)
        visited = folders.setdefault(command.subshells, [*folders[around]])
        script = replace(script, folder=visited[-1])
        written = " ".join(word.text for word in command.words)
        inner = [text[span.start : span.stop] for word in command.words for span in word.inner]
        parts = _commands(_with_variables(written, {**script.variables, **local}))
        words, variables, installs = commands.unwrapped([word.text for word in parts[0].words] if parts else [])
        if words[:1] == ["xargs"]:
            words = [*commands.unwrapped([word for word in words[1:] if word[0] != "-"][:1]).words, model.UNKNOWN]
        here = replace(script, variables={**script.variables, **variables})
        if not words:
            local |= variables
        elif words[0] == "export":
            script = replace(script, variables={**script.variables, **commands.unwrapped(words[1:]).variables})
        elif words[0] in ("cd", "pushd") and len(words) == 2:
            folder = resolved(script.folder, unquoted(words[1]))
            is_back = unquoted(words[1]) == "-"
            folder = visited[-2:][0] if is_back else script.folder if "$" in folder else folder
            visited.append("" if folder == "." else folder)
        elif words == ["popd"]:
            visited[:] = visited[:-1] or visited
        elif script.is_run_whole or not _MAY_FAIL.match(text, command.words[-1].end):
            inner = [each for each in inner if script.is_run_whole or "fmt" in each]  # as in `test -z "$(gofmt -l .)"`
            for each in (*installs, *inner):
                yield from _of_script(files, replace(here, text=each, files=None), through, followed)
            yield from _of_command(files, here, words, through, followed)


def _commands(text: str) -> list[shell_words.SimpleCommand]:
    try:
        return shell_words.commands(text)
    except ValueError:
        return []


def _with_variables(command: str, variables: Mapping[str, str]) -> str:
    def value_of(use: re.Match[str]) -> str:
        name = use[1] or use[2]
        usual = "" if name in "@*" else use[0] if use[3] is None else use[3]
        return variables.get(name, "." if name in ("PWD", "GITHUB_WORKSPACE", "CI_PROJECT_DIR") else usual)

    return _VARIABLE.sub(value_of, re.sub(r"""["']\$\{?[@*]\}?["']""", "", command))


def _of_command(
    files: Files, script: CiScript, words: list[str], through: tuple[str, ...], followed: set[str]
) -> Iterator[CiStep]:
    written = " ".join(words)
    called = _called(files, script, words) if len(through) < _MOST_NESTED and written not in through else None
    found: list[CiStep] = []
    for inner in called or ():
        if inner.source != script.source:  # an environment of its own, which several jobs may ask for
            if (name := f"{inner.source} {inner.job} {inner.text} {script.withheld}") in followed:
                continue
            followed.add(name)
        variables, withheld = {**script.variables, **inner.variables}, script.withheld or inner.withheld
        found += _of_script(
            files, replace(inner, variables=variables, withheld=withheld), (*through, written), followed
        )
    if called and not found:
        return
    if any(step.kind != "other" or script.is_run_whole for step in found):
        yield from found
    elif kind := commands.kind_of(words):
        if kind == "test" and _names_server(files, script.folder, words):
            script = _withheld(script, model.NEEDS_SERVICE)
        if not _has_folder(files, script.folder):
            script = _withheld(script, model.NEEDS_FOLDER)
        yield CiStep(tuple(words), kind, script, through)
    elif script.is_run_whole and words[0] not in _HARMLESS:
        yield CiStep(tuple(words), "other", script, through)


def _names_server(files: Files, folder: str, words: Sequence[str]) -> bool:
    """Whether a test command is given an address or a kind of database, which here would be the user's own."""
    for before, word in pairwise(map(unquoted, words)):
        path = resolved(folder, word.rpartition("=")[2].partition("::")[0])
        is_path = not before.startswith("--") and (path in files.paths or _has_folder(files, path))
        is_left_out = word.startswith(("not ", "--no-", "--skip", "--ignore")) or before == "--ignore"
        if not is_left_out and (_SERVER_OPTION.fullmatch(word) or (model.SERVER.search(word) and not is_path)):
            return True
    return False


def _has_folder(files: Files, folder: str) -> bool:
    if "folders" not in files.remembered:
        parts = {tuple(path.split("/")[:-1]) for path in files.paths}
        files.remembered["folders"] = {"/".join(each[:depth]) for each in parts for depth in range(len(each) + 1)}
    return folder in files.remembered["folders"]


def _called(files: Files, script: CiScript, words: list[str]) -> list[CiScript] | None:
    """The scripts that a command runs in its turn. None if it is no task runner, and no shell script of ours."""
    (program, *values), folder = map(unquoted, words), script.folder
    operands = [word for word in words[1:] if not word.startswith(("-", "+"))]
    if program == "tox":
        asked = _values_of(values, "-e", "--env") or texts(script.variables.get("TOXENV"))
        return tox.scripts(files, folder, asked or [model.UNKNOWN for _ in _values_of(values, "-f")])
    if program == "nox":
        return tasks.of_nox(files, folder, _values_of(values, "-s", "-e", "--session", "--sessions"))
    if program in ("pre-commit", "prek"):
        stage, *named = _values_of(values, "--hook-stage") or [""]
        return list(pre_commit.scripts(files, stage, named)) if operands[:1] == ["run"] else None
    if program == "hatch" and operands[:1] == ["test"]:
        return tasks.of_hatch(files, folder, "hatch-test:pytest")
    if program == "hatch" and operands[:1] == ["run"] and operands[1:]:
        return tasks.of_hatch(files, folder, unquoted(operands[1]), words[words.index(operands[1], 2) + 1 :])
    if program in ("pdm", "poe") and (named := [word for word in operands if word != "run"]):
        rest = words[words.index(named[0]) + 1 :]
        text = tasks.named_script(files, folder, program, named[0], rest)
        text = text or (" ".join([named[0], *rest]) if "run" in operands else None)
        return [replace(script, text=text)] if text else None
    if found := entry_points.recipes(files, folder, program, values) or node_scripts.called(files, folder, words):
        return [replace(script, text=text, folder=place) for place, text in found]
    path = resolved(folder, unquoted(operands[0]) if program in ("sh", "bash") and operands else program)
    if path in files.paths and (path.endswith(".sh") or shell_words.SHEBANG.match(files.read(path))):
        return [replace(script, text=files.read(path))]
    return None


def _values_of(arguments: Sequence[str], *options: str) -> list[str]:
    """What follows one of these options, up to the next."""
    found, is_taking = [], False
    for word in arguments:
        name, _, joined = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if word.startswith("-"):
            is_taking = name in options
            found += [joined] if is_taking and joined else []
        elif is_taking:
            found.append(word)
    return found


def unreadable(files: Files) -> list[str]:
    """The CI files that say something, but not in YAML that Relay can read."""
    paths = [path for path in files.paths if github.WORKFLOW.fullmatch(path) or path in (gitlab.FILE, pre_commit.FILE)]
    written = [path for path in sorted(paths) if re.search(r"(?m)^\s*\w", files.read(path))]
    return [path for path in written if not parse_yaml(files.read(path))]
