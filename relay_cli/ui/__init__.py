"""The web pages: the same views as `--json`, read from disk. They never call GitHub, and change nothing."""
