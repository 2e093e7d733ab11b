"""What a job of CI installs, read from its commands for pip, uv, Poetry and PDM."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from relay_cli.ecosystems.ci.model import CiStep
from relay_cli.ecosystems.protocol import Files, resolved
from relay_cli.ecosystems.python.folder import Folder

EVERY = "*"  # among the extras or the groups
_OF_CI_ITSELF = re.compile(
    r"pip|wheel|uv|poetry\S*|pdm|hatch|pipenv|[tn]ox\S*|virtualenv|pre-commit(-uv)?|prek|co(decov|veralls)"
)
_GROUP_OPTIONS = ("--group", "--only-group", "--only", "--all-groups", "-G")
_TAKES_VALUE = re.compile(
    r"-[rcefiGEp]|--(requirement|constraint|editable|group|only(-group)?|extras?|with|without|no-group|python|from|spec"
    r"|(extra-)?index(-url)?|find-links|(only|no)-binary|upgrade-strategy|resolution|package|config-settings|target)"
)


@dataclass
class Needs:
    requirements: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # of requirements, relative to the package's folder
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    has_project: bool = False  # the package itself, or its dependencies

    @property
    def are_known(self) -> bool:
        return bool(self.extras or self.groups or self.files or self.requirements)

    @property
    def is_only_tools(self) -> bool:
        return not (self.has_project or self.files or self.groups)


def name_of(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def of_jobs(folder: Folder, chosen: Iterable[CiStep]) -> Needs:
    """What the jobs of the `chosen` steps install before them."""
    steps = folder.steps
    needs, last = Needs(), {step.job: steps.index(step) for step in chosen if step in steps}
    for place, step in enumerate(steps):
        is_python_install = step.kind == "install" and re.match("pip|uv|poetry|pdm|flit", step.values[0])
        if is_python_install and place <= last.get(step.job, -1):
            _add(needs, step, folder.files, folder.path)
    needs.requirements = list({name_of(each): each for each in needs.requirements}.values())
    return needs


def _add(needs: Needs, step: CiStep, files: Files, folder: str) -> None:
    manager, *words = step.values
    is_pip = manager.startswith("pip") or words[0] in ("pip", "tool")
    if not is_pip:
        needs.has_project = True
        takes_default = not re.search(r"--(no-dev|no-default-groups|only|prod)", " ".join(words))
        needs.groups += [EVERY if manager == "pdm" else "dev"] if takes_default else []
    for option, value in _options(words[words.index("install") + 1 :] if "install" in words else words[1:]):
        path = resolved(step.script.folder, value.partition("[")[0])
        if "$" in value:
            continue
        if option in ("-r", "--requirement") and path in files.paths and path.endswith((".txt", ".in", ".pip")):
            needs.files.append(posixpath.relpath(path, folder or "."))
        elif option in ("--extra", "--extras", "-E", "--all-extras"):
            needs.extras += re.split("[, ]", value or EVERY)
        elif option in _GROUP_OPTIONS or (option, manager) == ("--with", "poetry"):
            needs.groups += (value or EVERY).replace(":all", EVERY).split(",")
            needs.extras += value.replace(":all", EVERY).split(",") if manager == "pdm" else []
        elif option in ("", "-e", "--editable") and is_pip and path == (folder or "."):
            needs.has_project = True
            needs.extras += re.findall(r"[\w.-]+", value.partition("[")[2])
        elif (option == "--with" or (is_pip and not option)) and _is_published(value):
            needs.requirements.append(value)


def _options(words: list[str]) -> list[tuple[str, str]]:
    """Each option with its value, and each other word with no option."""
    found, rest = [], iter(words)
    for word in rest:
        if not word.startswith("-"):
            found.append(("", word))
        elif _TAKES_VALUE.fullmatch(word):
            found.append((word, next(rest, "")))
        else:
            option, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
            found.append((option, value))
    return found


def _is_published(requirement: str) -> bool:
    """Whether it names a package of the index, and not a path, an address or one of CI's own tools."""
    is_plain = re.fullmatch(r"[A-Za-z][\w.-]*\s*(\[[\w, -]*\])?\s*([<>=!~;][^/@]*)?", requirement)
    return bool(is_plain) and not _OF_CI_ITSELF.fullmatch(name_of(requirement))
