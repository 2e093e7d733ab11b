"""Give a run a home of its own, in which the user's toolchains still work and their caches are warm."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from relay_cli.ecosystems.folders import text_of

Variables = dict[str, str | None]

BUILD_CACHES: tuple[str, ...] = (".cache/go-build", ".cargo", ".gradle", ".m2")

_MOST_GO_ENTRIES = 20_000
_MACOS = sys.platform == "darwin"
_CACHE, _CONFIG = ("Library/Caches", "Library/Application Support") if _MACOS else (".cache", ".config")
_XDG = {".cache": "XDG_CACHE_HOME", ".config": "XDG_CONFIG_HOME", ".local/share": "XDG_DATA_HOME"}
# Many programs keep their data in these, so none is ever linked whole.
_SHARED = {*_XDG, ".local", ".local/state", _CACHE, _CONFIG, *(["Library"] if _MACOS else [])}
_CREDENTIALS = re.compile(
    r"(?i)credential|secret|token|^auth\b|^\.env|\.(pem|key)$|^(gh|gcloud|keyrings|keychains)$"
    r"|^\.(ssh|gnupg|aws|azure|kube|docker|netrc|npmrc|yarnrc|pypirc|pgpass|gitconfig|relay|claude|codex|copilot)\b"
)
_WRITTEN_BY_TOOLS = {"cache", "tmp", "log", "logs", "downloads"}

# Where a toolchain is in a home, and the variable that moves it.
_TOOLCHAINS = {
    ".rustup": "RUSTUP_HOME",
    ".pyenv": "PYENV_ROOT",
    ".rbenv": "RBENV_ROOT",
    ".nvm": "NVM_DIR",
    ".asdf": "ASDF_DATA_DIR",
    ".volta": "VOLTA_HOME",
    ".sdkman": "SDKMAN_DIR",
    ".bun": "BUN_INSTALL",
    ".gem": "",
    ".local/share/gem": "",
    ".nuget/packages": "NUGET_PACKAGES",
    ".local/share/mise": "MISE_DATA_DIR",
    ".local/share/uv/python": "UV_PYTHON_INSTALL_DIR",
    "Library/pnpm" if _MACOS else ".local/share/pnpm": "PNPM_HOME",
    ".cache/node/corepack": "COREPACK_HOME",
    ".cache/puppeteer": "PUPPETEER_CACHE_DIR",
    f"{_CACHE}/ms-playwright": "PLAYWRIGHT_BROWSERS_PATH",
    f"{_CACHE}/Cypress": "CYPRESS_CACHE_FOLDER",
    f"{_CACHE}/pypoetry/virtualenvs": "POETRY_VIRTUALENVS_PATH",
}
_VERSION_FILES = (".tool-versions", ".config/mise/config.toml", ".cache/node/corepack/lastKnownGood.json")
_NO_UPDATES = {
    "UV_NO_SYNC": "1",
    "UV_PYTHON_DOWNLOADS": "never",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_update_notifier": "false",
    "pnpm_config_update_notifier": "false",
    "pnpm_config_verify_deps_before_run": "false",
    "COREPACK_ENABLE_NETWORK": "0",
    "RUSTUP_AUTO_INSTALL": "0",
    "MISE_AUTO_INSTALL": "0",
}
_OFFLINE_VARIABLES = ("GOPROXY", "CARGO_NET_OFFLINE", "COREPACK_ENABLE_NETWORK")
_OFFLINE_FILES = (".m2/settings.xml", ".gradle/init.d/offline.gradle")
# These lead to the user's session or settings, or to a place where a tool writes.
_REMOVED = re.compile(
    r"""XDG_(?!(DATA|CONFIG)_DIRS).* | RELAY_(?!PORT$|TETHERS$|GO_TEST_FLAGS$|NODE_REPORTS$).*
      | GIT_(?!(AUTHOR|COMMITTER)_(NAME|EMAIL)$|EXEC_PATH$|CONFIG_NOSYSTEM$|CEILING_DIRECTORIES$).*
      | (SSH|TMUX|DBUS|HERDR|ZELLIJ|KITTY|WEZTERM|GPG|GNUPG|VSCODE).* | (WAYLAND_)?DISPLAY | XAUTHORITY | STY
      | BASH_ENV | ZDOTDIR | HISTFILE | OLDPWD | KUBECONFIG | NETRC | PYTHONUSERBASE | PYTHONPYCACHEPREFIX
      | PIP_(TARGET|PREFIX|LOG) | GO(BIN|ENV|TMPDIR|CACHEPROG) | (CARGO_BUILD_)?RUSTC_WRAPPER
      | CARGO_(BUILD_)?(TARGET|BUILD)_DIR | CARGO_INSTALL_ROOT | MAVEN_USER_HOME | S?CCACHE_DIR
      | (?i:p?npm_config_(userconfig|prefix|store_dir))""",
    re.VERBOSE,
)
_ONLY_READ = re.compile(
    r"(MAN|INFO|NODE_|PYTHON|CLASS|C|PKG_CONFIG_|\w*(LIBRARY|INCLUDE|PREFIX)_)?PATH|PWD|\w*(CERT|CA_?BUNDLE)\w*"
)


class _Homes(NamedTuple):
    own: Path
    real: Path
    env: Mapping[str, str]

    def theirs(self, name: str, variable: str = "") -> Path:
        """Return where the user has what a home holds as `name`, given the variables that move it."""
        if os.path.isabs(chosen := self.env.get(variable, "")):
            return Path(chosen)
        for folder, mover in _XDG.items():
            if name.startswith(f"{folder}/") and os.path.isabs(base := self.env.get(mover, "")):
                return Path(base + name.removeprefix(folder))
        return self.real / name


def make(
    home: Path, temporary: Path, env: Mapping[str, str], ecosystems: Collection[str], has_network: bool = False
) -> Variables:
    """Fill the empty folder `home`, and return the variables to set in `env`. None removes one."""
    homes = _Homes(home, Path(env.get("HOME") or Path.home()), env)
    for name in _SHARED:
        (home / name).mkdir(parents=True, exist_ok=True)
    _write_git_identity(homes)
    variables = _leading_elsewhere(homes) | _NO_UPDATES | _toolchains(homes)
    variables |= _go(homes, "go" in ecosystems) | _cargo(homes) | _maven(homes) | _gradle(homes)
    _link_folders_on_path(homes)
    if has_network:
        variables = {name: value for name, value in variables.items() if name not in _OFFLINE_VARIABLES}
        for name in _OFFLINE_FILES:
            (home / name).unlink(missing_ok=True)
    java = f'"-Duser.home={home}" "-Djava.io.tmpdir={temporary}"'  # Java reads neither HOME nor TMPDIR
    variables["JAVA_TOOL_OPTIONS"] = f"{env.get('JAVA_TOOL_OPTIONS', '')} {java}".strip()
    return variables | {"HOME": str(home)} | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(temporary))


def lend_missing(home: Path, real_home: Path, output: str) -> list[str]:
    """Link in what the output names under `home` and only `real_home` has, but no credentials. Return the names."""
    lent = []
    for text in dict.fromkeys(re.findall(rf"{re.escape(str(home))}/(?=([^\n\0]{{1,300}}))", output)):
        parts = _existing_name(real_home, text).parts
        if ".." in parts or any(map(_CREDENTIALS.search, parts)):
            continue
        leading = (Path(*parts[: count + 1]) for count in range(len(parts)))
        absent = next((name for name in leading if not os.path.lexists(home / name)), None)
        if absent and lend(home, real_home, str(absent)):
            lent.append(str(absent))
    return lent


def lend(home: Path, real_home: Path, name: str) -> bool:
    """Link in one file or folder of the real home, unless `home` has its own. Return whether that was done."""
    link = home / name
    with suppress(OSError):
        if link.parent.resolve().is_relative_to(home.resolve()):  # not through a link
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(real_home / name)
            return True
    return False


def _existing_name(folder: Path, text: str) -> Path:
    """Return the longest start of `text` that is a path in `folder`. A path may hold spaces, and words follow it."""
    ends = [found.start() for found in re.finditer(r"""[\s'"`’”:,;)\]]|\.(?!\S)|$""", text)]
    names = (text[:end].lstrip("/") for end in reversed(ends))
    return Path(next((name for name in names if os.path.exists(f"{folder}/{name}")), ""))


def _leading_elsewhere(homes: _Homes) -> Variables:
    """Remove the variables that lead to the user's session or caches, and move other paths into the new home."""
    variables: Variables = {}
    for name, value in homes.env.items():
        path = Path(value)
        if _REMOVED.fullmatch(name) or ("CACHE" in name.upper() and path.is_absolute()):
            variables[name] = None
        elif path.is_relative_to(homes.real) and len(homes.real.parts) > 1 and not _is_only_read(homes, name, path):
            variables[name] = str(homes.own / path.relative_to(homes.real))
    return variables


def _is_only_read(homes: _Homes, name: str, path: Path) -> bool:
    """Return whether a variable names a search path, a program, or an installation such as JAVA_HOME."""
    is_program = os.path.isfile(path) and os.access(path, os.X_OK)
    is_installation = path != homes.real and os.path.isdir(path / "bin")
    return bool(_ONLY_READ.fullmatch(name)) or is_program or is_installation


def _write_git_identity(homes: _Homes) -> None:
    wanted = r"^(user\.(name|email)|init\.defaultbranch)$"
    argv = ["git", "config", "--null", "--get-regexp", wanted]
    env = {name: value for name, value in homes.env.items() if name != "GIT_DIR"}
    found = subprocess.run(argv, env=env, cwd="/", stdin=subprocess.DEVNULL, capture_output=True).stdout
    with (homes.own / ".gitconfig").open("wb") as file:
        for key, value in re.findall(rb"([^\0\n]+)\n([^\0]*)\0", found):
            escaped = re.sub(rb'[\\"]', rb"\\\g<0>", value).replace(b"\n", b"\\n")
            file.write(b'[%s]\n%s = "%s"\n' % (*key.split(b"."), escaped))


def _toolchains(homes: _Homes) -> Variables:
    variables: Variables = {}
    for name in _VERSION_FILES:
        _copy_settings(homes.theirs(name), homes.own / name)
    for name, variable in _TOOLCHAINS.items():
        _link_installation(homes.theirs(name, variable), homes.own / name)
        if os.path.isabs(homes.env.get(variable, "")):
            variables[variable] = str(homes.own / name)
    user_base = homes.theirs(".local", "PYTHONUSERBASE")
    for packages in user_base.glob("lib/python*/site-packages"):
        _link_entries(packages, homes.own / ".local" / packages.relative_to(user_base))
    for packages in homes.real.glob("Library/Python/*/lib/python/site-packages"):
        _link_entries(packages, homes.own / packages.relative_to(homes.real))
    return variables


def _link_folders_on_path(homes: _Homes) -> None:
    """Link the folder around each entry of the PATH, as a program there may look for the rest of itself in HOME."""
    entries = [Path(os.path.normpath(entry)) for entry in homes.env.get("PATH", "").split(os.pathsep)]
    for entry in entries:
        parts = entry.relative_to(homes.real).parts if entry.is_relative_to(homes.real) else ()
        leading = ("/".join(parts[: count + 1]) for count in range(len(parts)))
        name = next((name for name in leading if name not in _SHARED), None)
        if not name or homes.own.is_relative_to(homes.real / name) or _CREDENTIALS.search(name):
            continue
        if not (homes.own / name).exists():
            _link_installation(homes.real / name, homes.own / name)
        elif name in (".cargo", "go"):
            _link_entries(homes.real / name / "bin", homes.own / name / "bin")


def _go(homes: _Homes, is_used: bool) -> Variables:
    settings = homes.theirs(f"{_CONFIG}/go/env", "GOENV")
    chosen = dict(re.findall(r"(?m)^(\w+)=(.+)", text_of(settings))) | {key: v for key, v in homes.env.items() if v}
    _copy_settings(settings, homes.own / _CONFIG / "go/env", without="GOBIN|GOTMPDIR|GOCACHEPROG")
    packages = Path(chosen.get("GOPATH", str(homes.real / "go")).split(os.pathsep)[0], "pkg")
    modules, cache = Path(chosen.get("GOMODCACHE", packages / "mod")), homes.own / BUILD_CACHES[0]
    (homes.own / "go").mkdir()
    if is_used:
        _link_go_cache(Path(chosen.get("GOCACHE") or homes.theirs(f"{_CACHE}/go-build")), cache)
        with suppress(OSError):  # Go checks a downloaded toolchain against this at every start
            shutil.copytree(packages / "sumdb", homes.own / "go/pkg/sumdb")
    # A module's folder is part of its key in the build cache, so modules are read where they are.
    found = str(modules if os.path.isdir(modules) else homes.own / "go/pkg/mod")
    return {"GOPATH": str(homes.own / "go"), "GOCACHE": str(cache), "GOMODCACHE": found, "GOPROXY": "off"}


def _link_go_cache(theirs: Path, own: Path) -> None:
    """Link the entries that were used last. Go marks that in an entry's time, and refuses a cache it cannot write."""
    entries = []
    for folder in theirs.glob("??"):
        with suppress(OSError):  # Go may be trimming it
            entries += [(entry.stat().st_mtime, folder.name, entry.name) for entry in os.scandir(folder)]
            (own / folder.name).mkdir(parents=True)
    for _, folder_name, name in sorted(entries)[-_MOST_GO_ENTRIES:]:
        os.symlink(f"{theirs}/{folder_name}/{name}", f"{own}/{folder_name}/{name}")
    _write(own / "trim.txt", str(int(time.time())))


def _cargo(homes: _Homes) -> Variables:
    theirs, own = homes.theirs(".cargo", "CARGO_HOME"), homes.own / ".cargo"
    own.mkdir()
    for name in ("config", "config.toml"):  # a mirror that is set there names the registry's folders
        _copy_settings(theirs / name, own / name, without="target-dir|build-dir|rustc-wrapper")
    _link_entries(theirs / "registry/index", own / "registry/index")
    _link_entries(theirs / "git/db", own / "git/db")
    for name in ("registry/cache", "registry/src", "git/checkouts"):  # Cargo unpacks beside what is there
        _link_entries(theirs / name, own / name, depth=2)
    return {"CARGO_HOME": str(own), "CARGO_NET_OFFLINE": "true", "CARGO_CACHE_AUTO_CLEAN_FREQUENCY": "never"}


def _maven(homes: _Homes) -> Variables:
    option = r"-Dmaven\.repo\.local=(\S+)"
    options = {name: homes.env.get(name, "") for name in ("MAVEN_ARGS", "MAVEN_OPTS")}
    settings = re.sub(r"(?s)<!--.*?-->", "", text_of(homes.real / ".m2/settings.xml"))
    chosen = re.search(option, " ".join(options.values())) or re.search(r"<localRepository>([^<]+)<", settings)
    theirs = (
        Path(chosen[1].strip().replace("${user.home}", str(homes.real))) if chosen else homes.real / ".m2/repository"
    )
    if not os.path.isdir(theirs):
        return {}
    _link_entries(theirs, homes.own / ".m2/repository")
    _link_entries(homes.theirs(".m2", "MAVEN_USER_HOME") / "wrapper/dists", homes.own / ".m2/wrapper/dists", depth=3)
    _write(homes.own / ".m2/settings.xml", "<settings><offline>true</offline></settings>\n")
    # Maven ignores an artifact that it noted as coming from a mirror which the settings no longer name.
    options["MAVEN_OPTS"] += " -Daether.enhancedLocalRepository.trackingFilename=_relay.repositories"
    return {name: re.sub(option, "", value).strip() or None for name, value in options.items()}


def _gradle(homes: _Homes) -> Variables:
    theirs, own = homes.theirs(".gradle", "GRADLE_USER_HOME"), homes.own / ".gradle"
    variables: Variables = {"GRADLE_USER_HOME": str(own)}
    if os.path.isdir(theirs / "caches/modules-2"):
        variables["GRADLE_RO_DEP_CACHE"] = str(theirs / "caches")
        _write(own / "init.d/offline.gradle", "gradle.startParameter.offline = true\n")
    _link_entries(theirs / "wrapper/dists", own / "wrapper/dists", depth=3)
    _link_entries(theirs / "jdks", own / "jdks")
    _write(own / "gradle.properties", "org.gradle.daemon=false\n")
    return variables


def _link_installation(theirs: Path, own: Path) -> None:
    _link_entries(theirs, own)
    for link in own.glob("*"):
        if link.is_symlink() and (link.name in _WRITTEN_BY_TOOLS or _CREDENTIALS.search(link.name)):
            link.unlink()


def _link_entries(theirs: Path, own: Path, depth: int = 1) -> None:
    """Link what lies `depth` levels down. The folders above are real, so a tool can add to them and take its locks."""
    with suppress(OSError):
        entries = list(os.scandir(theirs))
        own.mkdir(parents=True, exist_ok=True)
        for entry in entries:
            if depth > 1:
                _link_entries(Path(entry.path), own / entry.name, depth - 1)
            elif not entry.name.endswith((".lck", ".lock")) and not os.path.lexists(own / entry.name):
                os.symlink(entry.path, own / entry.name)


def _copy_settings(theirs: Path, own: Path, without: str = "token") -> None:
    """Copy a file of settings, less those keys and any credentials."""
    if text := text_of(theirs):
        text = re.sub(rf"(?im)^[ \t]*[\w.-]*({without}|token|password|secret|[_-]key)[ \t]*=.*\n?", "", text)
        _write(own, re.sub(r"(?<=://)[^\s/:]+:[^\s/]+@", "", text))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
