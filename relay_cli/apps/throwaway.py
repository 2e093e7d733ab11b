"""Lead every connection of Django and SQLAlchemy to a SQLite file in the folder RELAY_DATA.

A copy is the `sitecustomize` of the application's own Python, so it keeps to what Python 3.8 has.
"""

import importlib
import importlib.util
import os
import re
import sys
from contextlib import suppress
from typing import Any

FOLDER = os.environ.get("RELAY_DATA", "")


def redirect_django(conf: Any) -> None:
    read_settings = conf.Settings.__init__

    def read_and_replace(settings: Any, *arguments: object) -> None:
        read_settings(settings, *arguments)
        for alias, database in settings.DATABASES.items():
            if database and not re.search("sqlite|spatialite", database.get("ENGINE", "")):
                database.update(ENGINE="django.db.backends.sqlite3", OPTIONS={})
            if database:
                database["NAME"] = os.path.join(FOLDER, f"{alias}.sqlite3")
        settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "localhost", ".localhost", "127.0.0.1"]

    conf.Settings.__init__ = read_and_replace


def throwaway_file(asked: str) -> str:
    """Return the file that stands in for a database. The first that is opened is also the one in DATABASE_URL.

    Alembic opens the one in alembic.ini, even where the application reads that variable.
    """
    named = os.path.join(FOLDER, "app.sqlite3")
    if os.path.realpath(asked) == os.path.realpath(named):
        return named
    file = os.path.join(FOLDER, re.sub(r"\W", "_", os.path.basename(asked)))
    with suppress(FileExistsError):
        os.symlink(file, named)
    return file


def redirect_sqlalchemy(sqlalchemy: Any) -> None:
    def connect(dialect: Any, record: object, arguments: "list[Any]", options: "dict[str, Any]") -> None:
        if dialect.name != "sqlite":
            print(f"Relay can make no throwaway {dialect.name} database: have it read DATABASE_URL", flush=True)
            os._exit(1)  # the application could catch an exception, and connect in another way
        if arguments[0] != ":memory:":
            arguments[0] = throwaway_file(str(arguments[0]))
            options.pop("uri", None)

    importlib.import_module("sqlalchemy.event").listen(sqlalchemy.engine.Engine, "do_connect", connect)


class AfterImport:
    """A finder that changes a module as soon as that has been imported."""

    def __init__(self) -> None:
        self.waiting = {"django.conf": redirect_django, "sqlalchemy": redirect_sqlalchemy}

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name not in self.waiting:
            return None
        redirect = self.waiting.pop(name)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.waiting[name] = redirect  # this may only be a look, with the import still to come
        if spec:
            execute = spec.loader.exec_module

            def execute_and_redirect(module: Any) -> None:
                execute(module)
                redirect(module)

            spec.loader.exec_module = execute_and_redirect
        return spec


if FOLDER and __name__ == "sitecustomize":
    sys.meta_path.insert(0, AfterImport())
