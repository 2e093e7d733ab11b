"""Find the folders in which build tools keep their caches, which a sandbox must let them write."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import platformdirs

from relay_cli.ecosystems.folders import text_of

Variables = Mapping[str, str]
Folders = Sequence[Path | str | None]


def folders(cwd: Path, env: Variables) -> list[Path]:
    """The caches of the tools that are installed, or that `cwd` has a wrapper script for. Some may not exist yet."""
    found = [
        Path(expanded).resolve()
        for programs, caches in _TOOLS
        if any(shutil.which(str(cwd / name) if "/" in name else name, path=env.get("PATH")) for name in programs)
        for folder in caches(env)
        if folder and os.path.isabs(expanded := os.path.expanduser(folder))
    ]
    return [folder for folder in dict.fromkeys(found) if _is_only_a_cache(folder, env)]


def _is_only_a_cache(folder: Path, env: Variables) -> bool:
    """A variable may name a folder that holds more, such as the home or a tool's whole installation."""
    is_on_path = str(folder) in map(os.path.realpath, env.get("PATH", "").split(os.pathsep))
    holds_settings = any(each.resolve().is_relative_to(folder) for each in (Path.home(), Path.home() / ".config"))
    return not (is_on_path or holds_settings or os.path.exists(folder / "bin"))


def _folder(env: Variables, variable: str, in_home: str) -> Path:
    return Path(env.get(variable) or Path.home() / in_home)


def _setting(path: Path, pattern: str) -> str | None:
    text = re.sub(r"(?s)<!--.*?-->", "", text_of(path))
    found = re.findall(pattern, text, re.MULTILINE)
    return os.path.expandvars(found[-1].strip().strip("\"'").replace("${user.home}", "~")) if found else None


def _npm_setting(env: Variables, key: str) -> str | None:
    variable = f"npm_config_{key.replace('-', '_')}"
    given = next((value for name, value in env.items() if name.lower() == variable), None)
    return given or _setting(Path.home() / ".npmrc", rf"^\s*{key}\s*=(.+)")


def _npm(env: Variables) -> Folders:
    return [_npm_setting(env, "cache") or "~/.npm"]


def _pnpm(env: Variables) -> Folders:
    data = env.get("XDG_DATA_HOME") or ("~/Library" if os.uname().sysname == "Darwin" else "~/.local/share")
    store = env.get("pnpm_config_store_dir") or _npm_setting(env, "store-dir")
    return [store or Path(env.get("PNPM_HOME") or f"{data}/pnpm", "store"), _npm_setting(env, "cache-dir")]


def _yarn(env: Variables) -> Folders:
    berry = f"{env['XDG_DATA_HOME']}/yarn/berry" if env.get("XDG_DATA_HOME") else "~/.yarn/berry"
    chosen = env.get("YARN_GLOBAL_FOLDER")  # for Yarn 1 it holds programs, so not the whole of it
    shared = [f"{chosen}/{name}" for name in ("cache", "metadata", "index")] if chosen else [berry]
    return [env.get("YARN_CACHE_FOLDER"), *shared]


def _bun(env: Variables) -> Folders:
    return [env.get("BUN_INSTALL_CACHE_DIR") or _folder(env, "BUN_INSTALL", ".bun") / "install" / "cache"]


def _cargo(env: Variables) -> Folders:
    return [_folder(env, "CARGO_HOME", ".cargo") / name for name in ("registry", "git")]


def _go(env: Variables) -> Folders:
    def setting(name: str) -> str | None:
        return env.get(name) or _setting(
            Path(env.get("GOENV") or platformdirs.user_config_path("go") / "env"), f"^{name}=(.+)"
        )

    packages = Path((setting("GOPATH") or "~/go").split(os.pathsep)[0], "pkg")
    return [setting("GOMODCACHE") or packages / "mod", packages / "sumdb", setting("GOCACHE")]


def _gradle(env: Variables) -> Folders:
    names = ("caches", "wrapper", "daemon", "native", "workers", "notifications", ".tmp")
    return [_folder(env, "GRADLE_USER_HOME", ".gradle") / name for name in names]


def _maven(env: Variables) -> Folders:
    given = re.search(r"-Dmaven\.repo\.local=(\S+)", f"{env.get('MAVEN_ARGS')} {env.get('MAVEN_OPTS')}")
    stored = _setting(Path.home() / ".m2" / "settings.xml", r"<localRepository>([^<]+)<")
    return [given[1] if given else stored or "~/.m2/repository", _folder(env, "MAVEN_USER_HOME", ".m2") / "wrapper"]


# What defaults to the user's cache folder is left out, as all of that is open. On macOS, uv's is not in it.
_TOOLS: Sequence[tuple[Sequence[str], Callable[[Variables], Folders]]] = (
    (["npm"], _npm),
    (["pnpm"], _pnpm),
    (["yarn"], _yarn),
    (["bun"], _bun),
    (["cargo"], _cargo),
    (["go"], _go),
    (["gradle", "./gradlew"], _gradle),
    (["mvn", "./mvnw"], _maven),
    (["uv"], lambda env: [env.get("UV_CACHE_DIR") or _folder(env, "XDG_CACHE_HOME", ".cache") / "uv"]),
    (["python3", "pip"], lambda env: [env.get("PIP_CACHE_DIR")]),
    (["poetry"], lambda env: [env.get("POETRY_CACHE_DIR")]),
)
