import pytest

from tests.proof.sample import BASE, CODE
from tests.rig.world import SAMPLE


@pytest.fixture
def branch(world):
    """Make `base` the whole repository, and commit `change` on a branch."""

    def make(base, change):
        world.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        world.land(dict.fromkeys(SAMPLE) | base)
        world.git("switch", "-c", "topic")
        world.commit(change)

    return make


@pytest.fixture
def prove(world, branch):
    """Commit files on a branch of a repository that pytest checks, and return what `relay prove` makes of it."""

    def run(code=None, tests=None, base=(), **files):
        base = BASE | dict(base)
        branch(
            base, {"client.py": code or CODE, "tests/test_client.py": tests or base["tests/test_client.py"], **files}
        )
        return world.json("prove", code=None)

    return run
