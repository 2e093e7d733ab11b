"""Make a change in a repository, and read it."""

from relay_cli.git import changes
from relay_cli.proof.roles import Roles
from relay_cli.proof.versions import Versions


def versions_of(world, old, new):
    base = world.commit(old)
    return Versions(world.repo, changes.of(world.repo, world.commit(new), base), Roles())
