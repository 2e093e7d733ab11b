"""Tell from a tree's files how its application is migrated and started."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from relay_cli.checkouts import layout
from relay_cli.checkouts.layout import in_folder
from relay_cli.config.repo import FILE, AppConfig
from relay_cli.ecosystems import node_scripts
from relay_cli.ecosystems.protocol import Files, Package, join
from relay_cli.ecosystems.python import migrations
from relay_cli.ecosystems.python.folder import Folder

_IGNORES_PORT = re.compile(r"(vite|astro|ng serve|webpack serve|webpack-dev-server)\b(?!.*(&|--port|\bbuild))")


class App(NamedTuple):
    source: str  # how Relay knows of it
    run: str  # a shell command that serves it on $RELAY_PORT
    prepare: Sequence[str] = ()  # the commands that migrate and seed its database
    is_python: bool = False  # so Relay can replace its database
    flask_app: str | None = None


def find(repo: Path, tree: str, config: AppConfig) -> App | None:
    with layout.files_of(repo, tree) as files:
        return of_files(files, layout.of_tree(repo, tree).packages, config)


def of_files(files: Files, packages: Sequence[Package], config: AppConfig) -> App | None:
    manage, flask_app = migrations.manage_script(Folder(files, ""), r"([\w-]+/){0,2}"), _flask_app(files)
    if config.run:
        source, run = FILE, config.run
    elif manage:
        source, run = "Django", _beside(manage, "python3 manage.py runserver --noreload 127.0.0.1:$RELAY_PORT")
    elif flask_app:
        source, run = "Flask", "python3 -m flask run --no-reload --port $RELAY_PORT"
    elif web := re.search(r"^web:\s*(\S.*)", files.read("Procfile"), re.M):
        source, run = "Procfile", web[1]
    elif script := _script(files, packages):
        source, run = "package.json", script
    else:
        return None
    migrate = [_beside(manage, "python3 manage.py migrate --noinput --run-syncdb -v 0")] if manage else []
    migrate += filter(None, map(_alembic, packages))
    is_python = bool(manage or flask_app or migrate)
    return App(source, run, [*migrate, *config.seed], is_python, flask_app)


def _beside(file: str, command: str) -> str:
    return in_folder(posixpath.dirname(file), command)


def _flask_app(files: Files) -> str | None:
    if named := re.search(r"^(?:export )?FLASK_APP=[\"']?([^\s\"']+)", files.read(".flaskenv"), re.M):
        return named[1]
    for path in migrations.application_files(Folder(files, ""), r"\w+\.py|(src/)?\w+/(__init__|app|wsgi|main)\.py"):
        text = files.read(path)
        if "flask" in text and re.search(r"^\w+ = (flask\.)?Flask\(|^def (create|make)_app\(", text, re.M):
            return path.removesuffix("/__init__.py")
    return None


def _script(files: Files, packages: Sequence[Package]) -> str | None:
    managers = {package.folder: package.manager for package in packages if package.ecosystem == "node"}
    for folder, manager in (managers or {"": "npm"}).items():
        scripts = node_scripts.of(files, folder)
        if name := next((name for name in ("dev", "start") if name in scripts), None):
            port = f"{' --' if manager == 'npm' else ''} --port $RELAY_PORT"
            return in_folder(folder, f"{manager} run {name}{port if _IGNORES_PORT.match(scripts[name]) else ''}")
    return None


def _alembic(package: Package) -> str | None:
    if not package.migrations or package.migrations.tool == "Django":
        return None
    settings = join(package.folder, package.migrations.file)
    if package.migrations.tool == "Alembic":
        return _beside(settings, "python3 -m alembic upgrade heads")
    return f"python3 -m flask db upgrade --directory {shlex.quote(posixpath.dirname(settings) or '.')} heads"
