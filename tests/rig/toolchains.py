"""Give a world real package managers and test runners, which install from a registry on loopback.

    registry = toolchains.add(world, "uv", "just")
    toolchains.run(world, "uv lock")

pip and npm are always there. Python can install what tools/wheels.txt lists, and Node whatever tools/package.json
brings in, such as husky and is-number. Poetry has no setting for another index, so end its pyproject.toml with
`poetry_source(registry)`. Jest, Vitest and Mocha have hundreds of files: `linked("jest")` is a dependency that
installs at once. Go and Cargo get no registry, so a dependency of theirs is one that cannot be fetched.
Maven works offline from Debian's own repository, where there is one, with what `pom` asks for.
"""

import re
import shutil
import subprocess
from pathlib import Path

from tests.rig.registry import TOOLS, Registry
from tests.rig.world import SAMPLE

DEBIAN_MAVEN = Path("/usr/share/maven-repo")
_PINNED = {
    "uv": ".venv/bin/uv",
    "poetry": ".venv/bin/poetry",
    "just": ".venv/bin/just",
    "pnpm": "node_modules/pnpm/bin/pnpm.cjs",
    "yarn": "node_modules/yarn/bin/yarn.js",
    "yarn-berry": "node_modules/@yarnpkg/cli-dist/bin/yarn.js",  # goes on the PATH as yarn
    "bun": "node_modules/.bin/bun",
}


def add(world, *tools):
    """Put these on the world's PATH, and return its registry: any of _PINNED, or a program of the system's."""
    for tool in ("npm", "npx", *tools):
        for name, path in _programs(tool).items():
            assert path and Path(path).exists(), f"{name} is not installed: run make test"
            (world.home / "bin" / name).unlink(missing_ok=True)
            (world.home / "bin" / name).symlink_to(path)
    if "mvn" in tools and DEBIAN_MAVEN.is_dir():
        (world.home / ".m2").mkdir()
        subprocess.run(["cp", "-rs", DEBIAN_MAVEN, world.home / ".m2/repository"], check=True)
        (world.home / ".m2/settings.xml").write_text("<settings><offline>true</offline></settings>\n")
        world.env["MAVEN_OPTS"] = f"-Duser.home={world.home} -XX:TieredStopAtLevel=1"  # Java does not read HOME
    registry = world.keep(Registry())
    world.env |= {
        "PIP_INDEX_URL": registry.index,
        "PIP_CONFIG_FILE": "/dev/null",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_RETRIES": "0",
        "UV_DEFAULT_INDEX": registry.index,
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_HTTP_RETRIES": "0",
        "POETRY_KEYRING_ENABLED": "false",
        "GOPROXY": "off",
        "GOTOOLCHAIN": "local",
        "CARGO_NET_OFFLINE": "true",
    }
    npm = f"registry={registry.npm}\nupdate-notifier=false\naudit=false\nfund=false\nfetch-retries=0\n"
    (world.home / ".npmrc").write_text(npm)
    (world.home / ".yarnrc").write_text(f'registry "{registry.npm}"\ndisable-self-update-check true\n')
    berry = f'npmRegistryServer: "{registry.npm}"\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n'
    (world.home / ".yarnrc.yml").write_text(berry)
    return registry


def _programs(tool):
    if tool in _PINNED:
        return {tool.removesuffix("-berry"): TOOLS / _PINNED[tool]}
    if tool == "cargo":  # rustup's launchers look for the toolchain in the home folder, so go round them
        root = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True, check=True).stdout
        return {name: Path(root.strip(), "bin", name) for name in ("cargo", "rustc", "rustdoc")}
    return {tool: shutil.which(tool)}


def run(world, command, cwd=None):
    """Run a shell command as the user would, and return its output."""
    options = {"cwd": cwd or world.repo, "env": world.env, "stdin": subprocess.DEVNULL}
    done = subprocess.run(command, shell=True, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def poetry_source(registry):
    return f'\n[[tool.poetry.source]]\nname = "loopback"\nurl = "{registry.index}"\n'


def pom(name, more=""):
    """A Maven project with JUnit 4. Debian has only some versions of each plugin."""
    plugins = ""
    for plugin in ("maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin"):
        if versions := [path.name for path in DEBIAN_MAVEN.glob(f"org/apache/maven/plugins/{plugin}/[0-9]*")]:
            newest = max(versions, key=lambda version: [*map(int, re.findall(r"\d+", version))])
            plugins += f"<plugin><artifactId>{plugin}</artifactId><version>{newest}</version></plugin>"
    return f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>w</groupId><artifactId>{name}</artifactId><version>1</version>{more}
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
<forkCount>0</forkCount></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
<build><plugins>{plugins}</plugins></build></project>
"""


def linked(name):
    """An entry for a package.json's dependencies, which npm installs as a link to the pinned copy."""
    return {name: f"file:{TOOLS / 'node_modules' / name}"}


def start(world, files):
    """Make these files the whole repository, with no .relay.toml, and start a project in a prepared worktree."""
    world.land({name: None for name in SAMPLE if (world.repo / name).exists()} | files)
    return world.new("Task", "--yes", "--workflow", "quick")


def check(project, files, code=0, **options):
    """Commit a change, and return all that `relay check` prints. It must leave the worktree as it was."""
    project.commit(files)
    done = project.relay("check", code=code, **options)
    assert project.git("status", "--porcelain") == ""
    return done.stdout + done.stderr
