import pytest

from tests.rig import gitea as real_gitea


@pytest.fixture(scope="session")
def gitea():
    """Its tests are in the `xdist_group` named gitea, so that one worker runs them all and it starts once."""
    with real_gitea.running() as server:
        yield server
