"""Folders in which a repository's commands can run: ready worktrees, and scratch checkouts. Needs no project."""
