"""A program's say in the projects of its items: each needs a slot for its pull request."""

from relay_cli.programs import pools
from relay_cli.projects.parents import Parent
from relay_cli.projects.records import Project


def pool_of(project: Project) -> str | None:
    """Return the name of the pool that limits the project's pull request."""
    return getattr(project.manifest, "pool", None)


class ProgramParent(Parent):
    def owns(self, project: Project) -> bool:
        return bool(pool_of(project))

    def claim_turn(self, project: Project) -> str | None:
        if (pool := pool_of(project)) and not pools.take(pool, project.slug):
            return "every slot for a pull request is taken. End your turn: you will be woken when one is yours"
        return None


PARENT = ProgramParent()
