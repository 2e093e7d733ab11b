"""Recognise an application that migrates its database with Django or Alembic."""

import re

from relay_cli.ecosystems.protocol import Migrations
from relay_cli.ecosystems.python.folder import Folder

_NO_APPLICATION = re.compile(r"(^|/)(tests?|examples?|docs?|demo)/")
_NEAR = r"(?!(tests?|examples?|docs?|demo)-)([\w-]+/)?"


def of(folder: Folder) -> Migrations | None:
    manage = manage_script(folder, _NEAR)
    if manage and any("/migrations/" in name for name in folder.names):
        return Migrations("Django", manage)
    for settings in application_files(folder, rf"{_NEAR}alembic\.ini"):
        uses_flask = "current_app" in folder.read(settings.replace("alembic.ini", "env.py"))
        return Migrations("Flask-Migrate" if uses_flask else "Alembic", settings)
    return None


def manage_script(folder: Folder, places: str) -> str | None:
    """Find Django's manage.py. `places` is a pattern for the folders in which to look."""
    found = application_files(folder, rf"{places}manage\.py")
    return next((path for path in found if "django" in folder.read(path).lower()), None)


def application_files(folder: Folder, pattern: str) -> list[str]:
    """The files that match, less those of tests and samples, outermost first."""
    found = (path for path in folder.names if re.fullmatch(pattern, path) and not _NO_APPLICATION.search(path))
    return sorted(found, key=lambda path: (path.count("/"), path))
