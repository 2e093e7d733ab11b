"""Installed from a wheel or a git URL, away from the checkout, Relay does its whole job."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.rig import author

pytestmark = pytest.mark.toolchain

CHECKOUT = Path(__file__).parents[2]
SKILLS = sorted(path.parent.name for path in CHECKOUT.glob("skills/*/SKILL.md"))


def run(world, *argv, cwd=None, stdin=None):
    done = subprocess.run(argv, cwd=cwd or world.repo, env=world.env, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, f"{argv} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


@pytest.fixture
def source(world):
    """A repository of the working tree, so that the test sees changes that are not committed yet."""
    folder = world.root / "source"
    for name in ("relay_cli", "skills"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    world.git("init", cwd=folder)
    world.commit({}, cwd=folder)
    return folder


def install(world, requirement, source):
    """Install into a new environment, remove the source, and make that the only `relay` that the world runs."""
    environment = world.root / "environment"
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    # Python does not read the .pth files of a folder added this way, so the libraries come without the editable Relay.
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "libraries.pth").write_text(f"{sysconfig.get_path('purelib')}\n{sysconfig.get_path('platlib')}\n")
    offline = ("--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check")
    run(world, python, "-m", "pip", "install", "--ignore-installed", *offline, requirement)
    shutil.rmtree(source)
    imported = run(world, python, "-c", "import relay_cli; print(relay_cli.__file__)").stdout.strip()
    assert Path(imported) == packages / "relay_cli" / "__init__.py"

    relay = world.home / "bin" / "relay"
    relay.unlink()
    relay.symlink_to(environment / "bin" / "relay")
    world.relay = lambda *args, **options: run(world, relay, *args, **options)


def assert_skills_are_linked(world):
    linked = sorted((world.home / ".claude" / "skills").glob("*/SKILL.md"))
    assert "deliver-pr" in SKILLS
    assert sorted(path.parent.name for path in linked) == SKILLS
    assert all(path.resolve().is_relative_to(world.root) for path in linked)


def test_installed_from_a_wheel_it_delivers_a_pull_request(world, source):
    run(world, sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", world.root / "dist", cwd=source)
    (wheel,) = (world.root / "dist").glob("*.whl")
    install(world, wheel, source)
    world.model.play(author.headless())
    output = world.relay(author.TASK, "--agent", "claude", "--workflow", "quick", "--headless").stdout
    (pull,) = world.origin.pulls
    assert pull.url in output
    assert "attempts=3" in world.origin.git("show", f"{pull.head_sha}:client.py")
    assert_skills_are_linked(world)


def test_installed_from_a_git_url_it_sets_up_and_opens_a_pull_request(world, source):
    install(world, f"git+{source.as_uri()}", source)
    world.relay("setup", "claude", "--yes")
    assert_skills_are_linked(world)
    pull = world.new(author.TASK, "--workflow", "quick").publish()
    assert pull.state == "open"
    assert "| `python3 test_client.py` | .relay.toml on main | passed |" in pull.body
