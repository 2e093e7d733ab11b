"""What `forked` does once, in place of every command: importing, and building the records' validators."""

import gc
import pkgutil
from importlib import import_module

from relay_cli.config.models import Record

for name in ("cli", "actions", "workflow", "workflow.phases", "pulls", "stacks", "stacks.phases", "forges.github"):
    package = import_module(f"relay_cli.{name}")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        import_module(module.name)
for library in ("git", "github", "rich.console", "rich.table"):
    import_module(library)
models = Record.__subclasses__()
for model in models:
    model.model_rebuild()
    models += model.__subclasses__()
gc.freeze()
