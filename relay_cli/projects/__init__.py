"""A project from its creation to its pull request."""
