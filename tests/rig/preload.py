"""What `forked` does once, in place of every command: importing, and building the records' validators."""

import gc
import pkgutil
from importlib import import_module

import typer

import relay_cli
from relay_cli import credentials
from relay_cli.checkouts import layout
from relay_cli.cli import app
from relay_cli.config.models import Record
from relay_cli.ecosystems.protocol import Files

# These are programs of their own, or load a library that would make every fork slower.
_RUN_APART = (
    "relay_cli.runners.python_probe",
    "relay_cli.runs.acp",
    "relay_cli.sdk",
    "relay_cli.ui",
)
_LOADED_LATE = (
    "encodings.utf_8_sig",
    "git",
    "github",
    "junitparser",
    "markdown_it.tree",
    "pathspec",
    "rich.console",
    "rich.table",
    "tenacity",
    "tests.rig.forked",
    "typer._adapters",
)

for module in pkgutil.walk_packages(relay_cli.__path__, "relay_cli."):
    if not module.name.startswith(_RUN_APART):
        import_module(module.name)
for name in _LOADED_LATE:
    import_module(name)
typer.main.get_command(app.app)  # typer imports and compiles more for its first command
layout.of_files(Files(["test_a.py"], lambda path: ""))  # which compiles the ecosystems' patterns
credentials.find("a" * 40)  # which loads its detectors
models = Record.__subclasses__()
for model in models:
    model.model_rebuild()
    models += model.__subclasses__()
gc.freeze()
