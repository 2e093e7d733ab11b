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


@pytest.mark.toolchain
@pytest.mark.parametrize("how", ["", "-e"])
def test_install_shadows_the_users_copy_and_leaves_it_alone(world, how):
    toolchains.add(world, "uv")
    theirs, source = world.root / "venv", "import six\ndef main(): print({!r})\n"
    write(world.root / "sound", {"pyproject.toml": PROJECT, "shop.py": source.format("sound")})
    write(world.repo, {"pyproject.toml": PROJECT, "shop.py": source.format("broken")})
    toolchains.run(world, f"python3 -m venv {theirs} && uv pip install -p {theirs} {how} ../sound")
    before, rest = contents(theirs), world.env["PATH"]
    world.env["PATH"] = f"/first:{theirs}/bin:{rest}"

    thin = world.root / "thin one"
    world.env |= virtualenvs.layer(thin, world.env)
    assert (world.env["PATH"], world.env["VIRTUAL_ENV"]) == (f"/first:{thin}/bin:{rest}", str(thin))
    assert toolchains.run(world, "shop") == "sound\n"
    toolchains.run(world, f"pip install {how} .")
    assert toolchains.run(world, "shop") == "broken\n"
    assert contents(theirs) == before


def test_without_an_active_environment_nothing_is_made(tmp_path):
    assert virtualenvs.layer(tmp_path / "thin", {"PATH": "/usr/bin", "VIRTUAL_ENV": str(tmp_path / "gone")}) == {}
    assert not (tmp_path / "thin").exists()
