"""The environment and the shell script in which an application runs."""

import os
import shlex
import shutil
import socket
from pathlib import Path

from relay_cli.apps.detection import App
from relay_cli.checkouts.checkout import Checkout
from relay_cli.checkouts.layout import Layout


def environment(checkout: Checkout, layout: Layout) -> dict[str, str]:
    """Return the checkout's environment, in which Python imports the checkout's own code.

    Otherwise a script from elsewhere would not find that code, or an editable install would lead to the user's.
    """
    env = checkout.environment(layout.packages)
    folders = dict.fromkeys(["", *(package.folder for package in layout.packages if package.ecosystem == "python")])
    roots = [checkout.folder / folder / below for folder in folders for below in ("", "src")]
    own = [str(root) for root in roots if root.is_dir() and not (root / "__init__.py").exists()]
    return env | {"PYTHONPATH": os.pathsep.join(filter(None, [*own, env.get("PYTHONPATH")]))}


def script(app: App, data: Path) -> str:
    """Return a shell script that makes the application's database in the empty folder `data`, and then serves it."""
    folder = shlex.quote(str(data))
    lines = [f'export PORT="$RELAY_PORT" RELAY_DATA={folder} PYTHONUNBUFFERED=1 BROWSER=none']
    if app.is_python:
        shutil.copyfile(Path(__file__).with_name("throwaway.py"), data / "sitecustomize.py")
        lines.append('export PYTHONPATH="$RELAY_DATA:$PYTHONPATH" DATABASE_URL="sqlite:///$RELAY_DATA/app.sqlite3"')
    if app.flask_app:
        lines.append(f"export FLASK_APP={shlex.quote(app.flask_app)}")
    return "\n".join([*lines, *(f"( {command}\n) || exit" for command in app.prepare), app.run])


def is_listening(port: int) -> bool:
    try:
        socket.create_connection(("localhost", port), timeout=1).close()
    except OSError:
        return False
    return True
