"""A project as plain data, which the terminal, `--json` and the page all show."""
