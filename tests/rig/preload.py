"""What `forked` imports once."""

import gc
from importlib import import_module

from relay_cli.cli.app import COMMANDS
from relay_cli.projects.records import Manifest, State

for module in {module for commands in COMMANDS.values() for module in commands.values()}:
    import_module(f"relay_cli.cli.{module}")
for library in ("git", "github", "rich.console", "rich.table"):
    import_module(library)
for shape in (Manifest, State):
    shape.model_rebuild()
gc.freeze()
