"""A thin virtual environment on top of the user's."""

import pytest

from relay_cli.checkouts import virtualenvs
from tests.rig import toolchains
from tests.rig.world import write

PROJECT = """\
[project]
name = "shop"
version = "1"
dependencies = ["six"]
scripts = {shop = "shop:main"}
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def packages(folder, word):
    """Two packages whose commands print the word. Returns the arguments that install one plain, and one editable."""
    for name in ("shop", "till"):
        source = f"import six\ndef main(): print({word!r})\n"
        write(folder / name, {"pyproject.toml": PROJECT.replace("shop", name), f"{name}.py": source})
    return f"{folder}/shop -e {folder}/till"


@pytest.mark.toolchain
def test_plain_and_editable_installs_shadow_the_users_copies_and_leave_them_alone(world):
    toolchains.add(world, "uv")
    theirs, sound = world.root / "venv", packages(world.root / "sound", "sound")
    toolchains.run(world, f"python3 -m venv {theirs} && uv pip install -p {theirs} {sound}")
    before, rest = contents(theirs), world.env["PATH"]
    world.env["PATH"] = f"/first:{theirs}/bin:{rest}"

    thin = world.root / "thin one"
    world.env |= virtualenvs.layer(thin, world.env)
    assert (world.env["PATH"], world.env["VIRTUAL_ENV"]) == (f"/first:{thin}/bin:{rest}", str(thin))
    assert toolchains.run(world, "shop && till") == "sound\nsound\n"
    toolchains.run(world, f"pip install {packages(world.repo, 'broken')}")
    assert toolchains.run(world, "shop && till") == "broken\nbroken\n"
    assert contents(theirs) == before


def test_without_an_active_environment_nothing_is_made(tmp_path):
    assert virtualenvs.layer(tmp_path / "thin", {"PATH": "/usr/bin", "VIRTUAL_ENV": str(tmp_path / "gone")}) == {}
    assert not (tmp_path / "thin").exists()
