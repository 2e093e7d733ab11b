"""The soak, in short."""

import pytest

from tests.soak import Soak

pytestmark = pytest.mark.agent


@pytest.mark.long
def test_short_soak(world):
    soak = Soak(world, projects=1, parts=1, seed=1, pause=4)
    soak.run()
    assert soak.kills and len(soak.heads) == 3
