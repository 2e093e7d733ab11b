"""Node: get each test's result from its runner, and confirm where the code came from."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from relay_cli.ecosystems import junit
from relay_cli.ecosystems.folders import is_in_checkout, is_stale_copy, text_of, wrap_program
from relay_cli.ecosystems.node_packages import Manifest
from relay_cli.ecosystems.node_packages import packages as packages
from relay_cli.ecosystems.protocol import Activation, Case, CheckRun, Obstacle, Package, Reading, cause_of
from relay_cli.text import plain

name = "node"
suffixes: tuple[str, ...] = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte")
tools: tuple[str, ...] = ("npm", "npx", "pnpm", "yarn", "bun", "bunx", "node", "jest", "vitest", "mocha")

# Bun ignores NODE_OPTIONS.
_BUN = """
echo "$PWD" >> "$reports/node-folders"
if [ "$1" = test ] && [ -n "$RELAY_NODE_REPORTS" ]; then
    unset RELAY_NODE_REPORTS
    for word; do shift; [ "$word" = --watch ] || set -- "$@" "$word"; done
    printf %s "$PWD" > "$reports/node-$$.folder"
    case $* in
        *--reporter*) ;;
        *) shift; set -- test --reporter=junit --reporter-outfile="$reports/node-$$.xml" "$@" ;;
    esac
fi"""
_NO_TESTS = r"(?m)^(# |ℹ )tests 0$|No test files found|No tests found|^error: 0 test files matching"
_NOT_FOUND = r"""(?:Cannot find (?:module|package)|Failed to resolve import) ['"]((?:@[\w.-]+/)?\w[\w.-]*)['"/]"""
_NOT_INSTALLED = r"Couldn't find the node_modules state file|doesn't seem to (?:be present in your|have been installed)"
_WRONG_MANAGER = (
    r"""defines "packageManager": "[^"]+"|ERR_PNPM_(?:UNSUPPORTED_ENGINE|BAD_PM_VERSION)"""
    r"|Refusing to run pnpm@|Failed to switch pnpm to"
)


def is_provided(package: Package, checkout: Path, env: Mapping[str, str]) -> bool:
    return False  # whoever provides Node itself, the packages go in the checkout


def prepare_variables(package: Package, checkout: Path) -> Mapping[str, str]:
    return {
        "NODE_ENV": "development",  # under "production" the test runner would be left out
        "COREPACK_ENABLE_AUTO_PIN": "0",  # it would write to package.json
        "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
        **({"npm_config_confirm_modules_purge": "false"} if package.manager == "pnpm" else {}),
    }


def activate(package: Package, checkout: Path) -> Activation:
    return Activation()  # Node and its managers find node_modules by themselves


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    reporter = json.dumps(str(Path(__file__).with_name("node_reporter.cjs")), ensure_ascii=False)
    options = f"{run.env.get('NODE_OPTIONS', '')} --require {reporter}".strip()
    env = {**run.env, "NODE_OPTIONS": options, "RELAY_NODE_REPORTS": str(run.reports)}
    chosen, root = run.selection, run.checkout.resolve()
    only, left_out = ([str(root / path) for path in paths] for paths in (chosen.only or (), chosen.left_out))
    (run.reports / "selection").write_text(
        json.dumps({"only": only, "leftOut": left_out, "stopsEarly": chosen.stops_early})
    )
    return wrap_program(replace(run, env=env), "bun", _BUN)


def read(run: CheckRun, packages: Sequence[Package], output: str) -> Reading:
    folders = {Path(line) for line in text_of(run.reports / "node-folders").splitlines()}
    if not folders:
        return Reading()
    paths = [Path(path) for package in packages for path in package.manifests if Path(path).name == "package.json"]
    manifests = [Manifest.parse(str(path.parent), text_of(run.checkout / path)) for path in paths]
    cases = _cases(run)
    if cases is None and re.search(_NO_TESTS, output):
        cases = []
    elsewhere = next(_loaded_from_elsewhere(run, manifests), None)
    is_local = not elsewhere and any(is_in_checkout(run, folder) for folder in folders)
    return Reading(cases, _obstacle(run, packages, manifests, output), is_local, elsewhere)


def _cases(run: CheckRun) -> list[Case] | None:
    """The results of every runner that took part, or None if one of them left no report."""
    cases: list[Case] = []
    runners = sorted(run.reports.glob("node-*.folder"))
    for runner in runners:
        found = _from_bun(run, runner) if runner.with_suffix(".xml").exists() else _from_json(run, runner)
        if found is None:
            return None
        cases += found
    return cases if runners else None


def _from_bun(run: CheckRun, runner: Path) -> list[Case] | None:
    folder, cases = _relative(run, text_of(runner)), junit.read([runner.with_suffix(".xml")])
    return cases if folder == "." or not cases else [replace(case, name=f"{folder}: {case.name}") for case in cases]


def _from_json(run: CheckRun, runner: Path) -> list[Case] | None:
    cases = []
    try:
        for suite in json.loads(text_of(runner.with_suffix(".json")))["testResults"]:
            file, tests = _relative(run, suite["name"]), suite["assertionResults"]
            for test in tests:
                title = ": ".join(filter(None, (file, test["fullName"].strip())))
                status: Any = test["status"] if test["status"] in ("passed", "failed") else "skipped"
                cases.append(Case(title, status, cause_of(plain("".join(test.get("failureMessages") or ())))))
                if status == "failed" and not test["fullName"]:  # node:test counts a file that it cannot load
                    cases[-1] = Case(title, "failed", "not loaded")
            if suite.get("status") == "failed" and not any(test["status"] == "failed" for test in tests):
                cases.append(Case(file, "failed", "not loaded"))
    except (ValueError, KeyError, TypeError):
        return None
    return cases


def _relative(run: CheckRun, path: str) -> str:
    return path and os.path.relpath(path, run.checkout.resolve())


def _installed(run: CheckRun, manifest: Manifest, module: str) -> Path | None:
    """Where Node finds a module for this package: in the nearest node_modules, at any height, or else by NODE_PATH."""
    start = (run.checkout / manifest.folder).resolve()
    places = [folder / "node_modules" for folder in (start, *start.parents)]
    places += [start / folder for folder in run.env.get("NODE_PATH", "").split(os.pathsep) if folder]
    return next((place / module for place in places if os.path.exists(place / module)), None)


def _loaded_from_elsewhere(run: CheckRun, manifests: Sequence[Manifest]) -> Iterator[str]:
    for runner in run.reports.glob("node-*.folder"):
        if is_stale_copy(run, Path(text_of(runner))):
            yield f"the tests ran in {text_of(runner)}"
    if any((run.checkout / manifest.folder / ".pnp.cjs").exists() for manifest in manifests):
        return  # Yarn's Plug'n'Play looks in no node_modules
    changed = {one.name for one in manifests if any(Path(path).is_relative_to(one.folder) for path in run.changed)}
    for manifest in manifests:
        # A package with `exports` finds itself by its own name.
        own = {manifest.name} if "exports" in manifest.fields else set()
        for module in sorted((manifest.dependencies | changed) - own - {""}):
            place = _installed(run, manifest, module)
            if not place or is_in_checkout(run, place):
                continue
            if is_stale_copy(run, place) or module in changed & manifest.dependencies:
                yield f"Node finds {module} in {os.path.realpath(place)}"


def _obstacle(
    run: CheckRun, packages: Sequence[Package], manifests: Sequence[Manifest], output: str
) -> Obstacle | None:
    install = f"Install the dependencies with `{packages[0].manager if packages else 'npm'} install`"
    if re.search(_NOT_INSTALLED, output):
        return Obstacle("the dependencies are not installed", install)
    if re.search(_WRONG_MANAGER, output):
        return Obstacle("package.json asks for another version of Node or its manager", "Install that version")
    if program := re.search(r"(?m)^command not found: (\S+)", output):  # Yarn's own shell
        return Obstacle(f"{program[1]} is not installed", install)
    for module in dict.fromkeys(re.findall(_NOT_FOUND, output)):
        users = [manifest for manifest in manifests if module in manifest.dependencies]
        if any(not _installed(run, manifest, module) for manifest in users):
            return Obstacle(f"the package {module} is not installed", install)
        if not any(_installed(run, one, module) or _is_own(run, one, module) for one in manifests):
            return Obstacle(f"the package {module} is not installed", "Add it to the dependencies in package.json")
    return None


def _is_own(run: CheckRun, manifest: Manifest, module: str) -> bool:
    """Whether a bare name stands for the repository's own files, as `src/a` or an alias in tsconfig.json may."""
    folder = run.checkout / manifest.folder
    if module == manifest.name or (folder / module).exists() or (folder / "src" / module).exists():
        return True
    settings = "".join(text_of(path) for path in (*folder.glob("*config*.*"), folder / "package.json"))
    return bool(re.search(rf"""["'^]{re.escape(module.partition("/")[0])}(/[*(]|["']\s*:\s*\[)""", settings))
