"""The soak, in short."""

from tests.soak import Soak


def test_short_soak(world):
    soak = Soak(world, projects=1, parts=1, seed=1, pause=4)
    soak.run()
    assert soak.kills and len(soak.heads) == 3
