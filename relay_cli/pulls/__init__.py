"""A project's pull request: publishing it, keeping it up to date, and answering it."""
