"""The servers that host repositories and pull requests."""
