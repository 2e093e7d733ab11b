"""Node: packages and workspaces, and the commands by which npm, pnpm, Yarn or Bun installs and checks them."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from relay_cli.ecosystems import ci, node_ci
from relay_cli.ecosystems.documents import parse_json, parse_yaml, table, texts
from relay_cli.ecosystems.folders import matching
from relay_cli.ecosystems.protocol import Ecosystem, Files, Package, join

_LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "bun": ("bun.lock", "bun.lockb"),
    "yarn": ("yarn.lock",),  # after Bun, which can write one too
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_SETTINGS = {"pnpm": "pnpm-workspace.yaml", "bun": "bunfig.toml", "yarn": ".yarnrc.yml", "npm": ".npmrc"}
_INSTALL = {  # with a lock file, and without one
    "npm": ("npm install --no-save --prefer-offline --no-audit --no-fund",) * 2,
    "pnpm": ("pnpm install --frozen-lockfile --prefer-offline", "pnpm install --no-lockfile --prefer-offline"),
    "yarn": ("yarn install --pure-lockfile --prefer-offline --non-interactive",) * 2,
    "berry": ("yarn install --immutable", "yarn install --no-immutable"),
    "bun": ("bun install --frozen-lockfile", "bun install --no-save"),
}
_BERRY_OUTPUTS = (".pnp.cjs", ".pnp.loader.mjs", ".yarn/install-state.gz", ".yarn/unplugged", ".yarn/cache")
_IN_ONE_MEMBER = {
    "npm": "npm run {script} --workspace {folder}",
    "pnpm": "pnpm --dir {folder} run {script}",
    "yarn": "yarn --cwd {folder} run {script}",
    "bun": "bun run --cwd {folder} {script}",
}
_TEST_EVERY_MEMBER = {"npm": "npm test --workspaces --if-present", "pnpm": "pnpm --recursive test"}
_REACHES_EVERY_MEMBER = (
    r"--workspaces\b|\s-ws\b|\bpnpm\b.*\s(-r|--recursive)\b|\bworkspaces (run|foreach)|\b(turbo|lerna|nx)\s"
)
_TEST_FILE = r"(^|/)(tests?|__tests__)/.*\.[cm]?[jt]sx?$|(^|[/._])(test|spec)\.[cm]?[jt]sx?$"
_TEST_FILES_READ = 20


class PackageJson(NamedTuple):
    """One package.json."""

    folder: str
    fields: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(self.fields.get("name") or "")

    @property
    def dependencies(self) -> set[str]:
        kinds = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
        return {name for kind in kinds for name in table(self.fields, kind)}

    def script(self, name: str) -> str:
        return str(table(self.fields, "scripts").get(name) or "")

    @property
    def has_tests(self) -> bool:
        return bool(self.script("test")) and "no test specified" not in self.script("test")  # what `npm init` writes


def packages(files: Files) -> list[Package]:
    found: list[Package] = []
    in_a_workspace: set[str] = set()
    for folder in files.folders_with("package.json"):
        if folder in in_a_workspace:
            continue
        root = _manifest(files, folder)
        members = [_manifest(files, member) for member in _member_folders(files, root)]
        in_a_workspace.update(member.folder for member in members)
        package = _package(files, root, members)
        if package.checks or package.linters or not folder:
            found.append(package)
    return found


def _manifest(files: Files, folder: str) -> PackageJson:
    return PackageJson(folder, parse_json(files.read(join(folder, "package.json"))))


def _member_folders(files: Files, root: PackageJson) -> list[str]:
    listed = root.fields.get("workspaces")
    settings = files.read(join(root.folder, "pnpm-workspace.yaml")).expandtabs()  # pnpm takes tabs, and PyYAML does not
    patterns = texts(parse_yaml(settings).get("packages"))
    patterns = patterns or list(_strings(listed.get("packages") if isinstance(listed, dict) else listed))
    below = [path.removesuffix("/package.json") for path in files.below(root.folder) if path.endswith("/package.json")]
    below = [folder for folder in below if "node_modules" not in folder.split("/")]
    return [join(root.folder, folder) for folder in matching(patterns, below)]


def _strings(value: object) -> Iterator[str]:
    """Every string in a JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _package(files: Files, root: PackageJson, members: Sequence[PackageJson]) -> Package:
    def has(name: str) -> bool:
        return join(root.folder, name) in files.paths

    manager, is_berry = _manager(files, root)
    locks = [name for name in _LOCKS[manager] if has(name)]
    everyone = (root, *members)
    built = [one for one in everyone if _is_tested_as_built(files, one, everyone)]
    tests, untested = _tests(files, manager, root, members)
    build = _build(manager, root, built)
    steps = ci.in_package(files, root.folder, "package.json")
    tests = tests or node_ci.tests(files, steps, root.folder, manager)
    checks = [
        " && ".join((*build, node_ci.with_variables(steps, str(root.fields.get("scripts")), test))) for test in tests
    ]
    install = " ".join(
        [_INSTALL["berry" if is_berry else manager][not locks], *node_ci.install_options(steps, manager)]
    )

    outputs = [join(_inside(root, one), name) for one in built for name in _built_folders(files, one)]
    outputs += [join(_inside(root, member), "node_modules") for member in members]
    if is_berry:  # it runs no script until it has a lock file
        outputs += [*_BERRY_OUTPUTS, *(() if locks else ("yarn.lock",))]
    installs = is_berry or members or root.dependencies or root.script("prepare") or root.script("postinstall")
    settings = [join(root.folder, name) for name in (*locks, _SETTINGS[manager]) if has(name)]
    return Package(
        ecosystem="node",
        folder=root.folder,
        manager=manager,
        checks=tuple(checks),
        prepare=(install,) if installs else (),
        manifests=(*(join(one.folder, "package.json") for one in everyone), *settings),
        names=tuple(one.name for one in everyone if one.name),
        installs_into="node_modules",
        outputs=tuple(outputs),
        untested=tuple(untested),
        linters=tuple(node_ci.linters(files, steps, root.folder, manager)),
    )


def _manager(files: Files, root: PackageJson) -> tuple[str, bool]:
    """The package's manager, and whether that is Yarn 2 or later, known as Berry."""
    named = re.match(r"(npm|pnpm|yarn|bun)@(\d*)", str(root.fields.get("packageManager")))
    signs = [(manager, name) for manager, names in _LOCKS.items() for name in names] + list(_SETTINGS.items())
    shown = next((manager for manager, name in signs if join(root.folder, name) in files.paths), None)
    manager = named[1] if named else shown or ("bun" if re.match(r"bun\s", root.script("test")) else "npm")
    if manager != "yarn":
        return manager, False
    if named and named[2]:
        return manager, int(named[2]) > 1
    lock = files.read(join(root.folder, "yarn.lock"))
    return manager, "__metadata:" in lock if lock.strip() else join(root.folder, ".yarnrc.yml") in files.paths


def _tests(
    files: Files, manager: str, root: PackageJson, members: Sequence[PackageJson]
) -> tuple[list[str], list[str]]:
    """The commands that run the tests, and the members' folders that none of them reaches."""
    tested = [member for member in members if member.has_tests]
    others = [member for member in members if not member.has_tests]
    own = []
    if root.has_tests:
        own = ["bun run test" if manager == "bun" else f"{manager} test"]  # `bun test` would ignore the script
    elif manager == "bun" and not tested and any(re.search(_TEST_FILE, path) for path in files.below(root.folder)):
        own = ["bun test"]
    delegates = bool(own and re.search(_REACHES_EVERY_MEMBER, root.script("test")))
    used = {name for member in tested for name in member.dependencies}
    untested = [] if own and not delegates else [member.folder for member in others if member.name not in used]
    if not tested or (delegates and not re.search(r"--(filter|scope|include)\b|\s-F\b", root.script("test"))):
        return own, untested
    if manager in _TEST_EVERY_MEMBER and not any(member.script("test") for member in others):
        return [*own, _TEST_EVERY_MEMBER[manager]], untested
    return [*own, " && ".join(_run_in(manager, root, member, "test") for member in tested)], untested


def _inside(root: PackageJson, member: PackageJson) -> str:
    return member.folder.removeprefix(root.folder).lstrip("/")


def _run_in(manager: str, root: PackageJson, member: PackageJson, script: str) -> str:
    return _IN_ONE_MEMBER[manager].format(script=script, folder=shlex.quote(_inside(root, member)))


def _built_folders(files: Files, manifest: PackageJson) -> list[str]:
    """The folders that the package's entry points lie in, and of which git tracks nothing."""
    entries = map(posixpath.normpath, _strings([manifest.fields.get(key) for key in ("main", "exports", "bin")]))
    folders = {entry.partition("/")[0] for entry in entries if "/" in entry} - {"", "..", "*"}
    return sorted(folder for folder in folders if not files.below(join(manifest.folder, folder)))


def _is_tested_as_built(files: Files, manifest: PackageJson, everyone: Sequence[PackageJson]) -> bool:
    """Whether tests load what the package's build writes. Without a new build they would test old code."""
    if not manifest.script("build") or not (folders := _built_folders(files, manifest)):
        return False
    if any(manifest.name in other.dependencies for other in everyone if other is not manifest):
        return True
    if _builds_first(manifest):
        return False
    built = "|".join(map(re.escape, folders))
    if re.search(rf"\b({built})/", manifest.script("test")):
        return True
    loads = rf"""(from|require|import)[\s(]*["']((\.\.?/)+({built})\b|[./]*\.\./?["']|{re.escape(manifest.name)}["'])"""
    tests = [path for path in sorted(files.below(manifest.folder)) if re.search(_TEST_FILE, path)]
    return any(re.search(loads, files.read(join(manifest.folder, path))) for path in tests[:_TEST_FILES_READ])


def _builds_first(manifest: PackageJson) -> bool:
    return bool(re.search(r"\bbuild(?![/\w])", f"{manifest.script('pretest')} {manifest.script('test')}"))


def _build(manager: str, root: PackageJson, built: Sequence[PackageJson]) -> list[str]:
    """The commands that build these packages, each after those that it depends on."""
    if not built or _builds_first(root):
        return []
    if root.script("build"):
        return [f"{manager} run build"]
    needs = {one.folder: [other.folder for other in built if other.name in one.dependencies] for one in built}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        order = list(needs)
    return [_run_in(manager, root, one, "build") for one in sorted(built, key=lambda one: order.index(one.folder))]


def prepare_variables(package: Package, checkout: Path) -> Mapping[str, str]:
    return {
        "NODE_ENV": "development",  # under "production" the test runner would be left out
        "COREPACK_ENABLE_AUTO_PIN": "0",  # it would write to package.json
        "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
        **({"npm_config_confirm_modules_purge": "false"} if package.manager == "pnpm" else {}),
    }


ECOSYSTEM = Ecosystem(
    "node",
    (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte"),
    ("npm", "npx", "pnpm", "yarn", "bun", "bunx", "node", "jest", "vitest", "mocha"),
    packages,
    prepare_variables=prepare_variables,
)
