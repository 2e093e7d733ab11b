"""What a repository's CI does to a pull request, read from its files. Nothing here runs anything."""

from relay_cli.ecosystems.ci.reading import all_steps_of, in_package, steps, steps_of, unreadable

__all__ = ["all_steps_of", "in_package", "steps", "steps_of", "unreadable"]
