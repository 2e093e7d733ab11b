"""Repositories, worktrees and history."""
