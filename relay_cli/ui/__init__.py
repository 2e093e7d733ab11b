"""The web pages: the same views as `--json`, read from disk, and the same actions as the commands."""
