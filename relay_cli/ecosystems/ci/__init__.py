"""What a repository's CI does to a pull request, read from its files. Nothing here runs anything."""

from relay_cli.ecosystems.ci.reading import in_package, steps, steps_of

__all__ = ["in_package", "steps", "steps_of"]
