"""Recognise an application that migrates its database with Django or Alembic."""

import re

from relay_cli.ecosystems.protocol import Migrations
from relay_cli.ecosystems.python.folder import Folder


def of(folder: Folder) -> Migrations | None:
    def nearest(name: str) -> str | None:
        found = (
            path for path in folder.names if re.fullmatch(rf"(?!(tests?|examples?|docs?|demo)\b)([\w-]+/)?{name}", path)
        )
        return min(found, key=len, default=None)

    manage = nearest(r"manage\.py")
    if manage and "django" in folder.read(manage).lower() and any("/migrations/" in name for name in folder.names):
        return Migrations("Django", manage)
    if not (settings := nearest(r"alembic\.ini")):
        return None
    uses_flask = "current_app" in folder.read(settings.replace("alembic.ini", "env.py"))
    return Migrations("Flask-Migrate" if uses_flask else "Alembic", settings)
