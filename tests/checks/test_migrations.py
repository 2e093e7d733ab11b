"""An application's models against its migrations, on the real Django and Alembic, and never on its own database."""

import pytest

from tests.rig import toolchains
from tests.rig.toolchains import check, run
from tests.rig.world import write

pytestmark = pytest.mark.toolchain

MODEL = "from django.db import models\nclass Book(models.Model):\n    id = models.IntegerField(primary_key=True)\n"
PAGES = MODEL + "    pages = models.IntegerField(null=True)\n"
MIGRATION = "from django.db import migrations, models\nclass Migration(migrations.Migration):\n    dependencies = {}\n    operations = [{}]\n"
CREATE = "migrations.CreateModel('Book', [('id', models.IntegerField(primary_key=True, serialize=False)), {}])"
FIELD = "'pages', models.IntegerField(null=True)"
FIRST, SECOND = "shop/migrations/0001_first.py", "shop/migrations/0002_second.py"


def start(world, files, *requirements):
    toolchains.add(world, "uv")
    files = files | {
        "pyproject.toml": f'[project]\nname = "shop"\nversion = "1"\ndependencies = {list(requirements)}\n[tool.uv]\nenvironments = ["os_name == \'posix\' and sys_platform != \'win32\'"]\n'
    }
    write(world.repo, files)
    run(world, "uv lock")
    return toolchains.start(world, files)


def test_django_column_needs_a_new_migration_that_applies(world):
    settings = (
        "INSTALLED_APPS = ['shop']\nDATABASES = {{'default': {{'ENGINE': 'django.db.backends.{}', 'NAME': '{}'}}}}\n"
    )
    real = world.root / "real.sqlite3"
    files = {
        "manage.py": "import os, sys\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nfrom django.core.management import execute_from_command_line\nexecute_from_command_line(sys.argv)\n",
        "settings.py": settings.format("sqlite3", real),
        "shop/models.py": MODEL,
        "shop/migrations/__init__.py": "",
        FIRST: MIGRATION.format([], CREATE.format("")),
    }
    project = start(world, files, "django")
    said = check(project, {"shop/models.py": PAGES}, code=1)
    assert "shop: Add field pages to book" in said and "python3 manage.py makemigrations" in said
    edited = {FIRST: MIGRATION.format([], CREATE.format(f"({FIELD})"))}
    assert "no new migration adds shop_book.pages" in check(project, edited, code=1)
    after, add = [("shop", "0001_first")], f"migrations.AddField('book', {FIELD})"
    broken = {FIRST: files[FIRST], SECOND: MIGRATION.format(after, f"{add}, migrations.RunSQL('DROP TABLE gone')")}
    assert "no such table: gone" in check(project, broken, code=1)
    assert "Django migrations: passed" in check(project, {SECOND: MIGRATION.format(after, add)})
    said = check(project, {"settings.py": settings.format("postgresql", "shop")})
    assert "not checked: whether the migrations apply, as Relay can make no throwaway postgresql database" in said
    assert not real.exists()


def test_alembic_column_needs_a_migration(world):
    table = (
        "import sqlalchemy as sa\nmetadata = sa.MetaData()\nsa.Table('book', metadata, sa.Column('id', sa.Integer){})\n"
    )
    version = "import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = {!r}, {!r}\ndef upgrade():\n    {}\n"
    real = world.root / "real.sqlite3"
    files = {
        "alembic.ini": "[alembic]\nscript_location = db\n",
        "db/env.py": f"import sqlalchemy as sa\nfrom alembic import context\nfrom models import metadata\nwith sa.create_engine('sqlite:///{real}').begin() as connection:\n    context.configure(connection, target_metadata=metadata)\n    context.run_migrations()\n",
        "db/versions/a.py": version.format("a", None, "op.create_table('book', sa.Column('id', sa.Integer))"),
        "models.py": table.format(""),
    }
    project = start(world, files, "alembic")
    assert "add_column book pages" in check(
        project, {"models.py": table.format(", sa.Column('pages', sa.Integer)")}, code=1
    )
    added = version.format("b", "a", "op.add_column('book', sa.Column('pages', sa.Integer))")
    assert "Alembic migrations: passed" in check(project, {"db/versions/b.py": added})
    assert not real.exists()
