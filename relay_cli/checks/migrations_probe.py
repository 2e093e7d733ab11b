"""Migrate a throwaway database, and print where the models differ from it: TOOL FILE FOLDER.

This runs in the application's own Python, so it keeps to what Python 3.8 has. Every connection goes to a SQLite file
in FOLDER. Any other kind of database is never opened.
"""

import os
import re
import runpy
import sys
from importlib import import_module
from typing import Any, NoReturn

DIFFERS, NOT_CHECKED = "models and migrations differ: ", "not checked: "
load: Any = import_module


def stop(reason: str) -> NoReturn:
    """End at once, since the application could catch an exception and connect in another way."""
    print(NOT_CHECKED + reason, flush=True)
    os._exit(0)


def with_django(manage: str, folder: str) -> None:
    """manage.py chooses the settings, and then hands over to this in place of a command."""
    load("django.core.management").execute_from_command_line = lambda *_, **__: check_django(folder)
    sys.path.insert(0, os.path.dirname(os.path.abspath(manage)))
    sys.argv = [manage, "check"]
    runpy.run_path(manage, run_name="__main__")
    stop("manage.py did not start Django in the usual way")


def check_django(folder: str) -> None:
    databases, others = load("django.conf").settings.DATABASES, []
    for alias, database in databases.items():
        if re.search("sqlite|spatialite", database.get("ENGINE", "")):
            database["NAME"] = os.path.join(folder, f"{alias}.sqlite3")
        elif database:
            others.append(database.get("ENGINE", "").rpartition(".")[2])
            database.clear()
            database.update(ENGINE="django.db.backends.dummy", NAME=folder)
    connections = load("django.db").connections
    opened = [str(connections[alias].settings_dict["NAME"]) for alias in databases if databases[alias]]
    if not all(name.startswith(folder) for name in opened):
        stop("the settings open a database before Relay can replace it")
    load("django").setup()
    is_behind = print_missing_migrations()
    if others:
        stop(f"whether the migrations apply, as Relay can make no throwaway {others[0]} database")
    for alias in databases:
        load("django.core.management").call_command("migrate", database=alias, interactive=False, verbosity=0)
        if not is_behind:
            print_missing_columns(alias)
    sys.exit(0)


def print_missing_migrations() -> bool:
    loader = load("django.db.migrations.loader").MigrationLoader(None, ignore_no_migrations=True)
    with load("django.utils.translation").override(None):
        models = load("django.db.migrations.state").ProjectState.from_apps(load("django.apps").apps)
        detector = load("django.db.migrations.autodetector").MigrationAutodetector(loader.project_state(), models)
        changes = detector.changes(loader.graph)
    for app, migrations in changes.items():
        for operation in (operation for migration in migrations for operation in migration.operations):
            print(f"{DIFFERS}{app}: {operation.describe()}")
    for app, names in loader.detect_conflicts().items():
        print(f"{DIFFERS}{app}: several migrations are last: {', '.join(names)}")
    return bool(changes)


def print_missing_columns(alias: str) -> None:
    """An edit to a migration that has been applied changes no database that exists."""
    db = load("django.db")
    connection = db.connections[alias]
    migrated = load("django.db.migrations.loader").MigrationLoader(None).migrated_apps
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names(cursor)
        for model in load("django.apps").apps.get_models(include_auto_created=True):
            meta = model._meta
            is_migrated = meta.app_label in migrated and meta.can_migrate(connection)
            if not (is_migrated and db.router.allow_migrate_model(alias, model)):
                continue
            missing = {each.column for each in meta.local_concrete_fields}
            if meta.db_table in tables:
                missing -= {each.name for each in connection.introspection.get_table_description(cursor, meta.db_table)}
            for column in sorted(missing):
                print(f"{DIFFERS}no new migration adds {meta.db_table}.{column}")


def with_alembic(tool: str, settings: str, folder: str) -> None:
    def connect(dialect: Any, record: object, arguments: "list[Any]", options: "dict[str, Any]") -> None:
        if dialect.name != "sqlite":
            stop(f"Relay can make no throwaway {dialect.name} database")
        arguments[0] = os.path.join(folder, re.sub(r"\W", "_", os.path.basename(str(arguments[0]))))
        options.pop("uri", None)

    load("sqlalchemy.event").listen(load("sqlalchemy.engine").Engine, "do_connect", connect)
    commands = load("alembic.command")
    upgrade = commands.upgrade

    def upgrade_and_compare(config: object, *arguments: object, **options: object) -> None:
        upgrade(config, *arguments, **options)
        print_alembic_differences(commands, config)

    if tool == "Flask-Migrate":
        commands.upgrade = upgrade_and_compare
        sys.argv = ["flask", "db", "upgrade", "--directory", os.path.dirname(settings), "heads"]
    else:
        load("alembic.config").CommandLine.run_cmd = lambda _, config, options: upgrade_and_compare(config, "heads")
        os.chdir(os.path.dirname(os.path.abspath(settings)))
        sys.argv = ["alembic", "upgrade", "heads"]
    sys.path.insert(0, os.getcwd())
    runpy.run_module(sys.argv[0], run_name="__main__")


def print_alembic_differences(commands: Any, config: object) -> None:
    if len(heads := load("alembic.script").ScriptDirectory.from_config(config).get_heads()) > 1:
        print(f"{DIFFERS}several migrations are last: {', '.join(sorted(heads))}")
    if not hasattr(commands, "check"):
        stop("whether the models match the migrations, which needs Alembic 1.9")
    try:
        commands.check(config)
    except load("alembic.util").CommandError as error:
        if not (differences := re.split(r"\('(?=(?:add|remove|modify)_)", str(error))[1:]):
            stop("whether the models match the migrations, as env.py gives Alembic no models")
        for difference in differences:
            words = [difference.partition("'")[0], *re.findall(r"'(\w+)'", difference)]
            print(DIFFERS + " ".join(dict.fromkeys(words)))


if __name__ == "__main__":
    if sys.argv[1] == "Django":
        with_django(*sys.argv[2:])
    else:
        with_alembic(*sys.argv[1:])
