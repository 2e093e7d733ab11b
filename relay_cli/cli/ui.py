"""`relay ui`."""

import threading
import webbrowser
from typing import Annotated

import typer

from relay_cli.cli.output import notice, say
from relay_cli.ui import server

app = typer.Typer()

NoOpenOption = Annotated[bool, typer.Option("--no-open", help="Do not open the browser.")]
PortOption = Annotated[int | None, typer.Option(min=0, max=65535, help="By default the last one, or any free one.")]


@app.command()
def ui(no_open: NoOpenOption = False, port: PortOption = None) -> None:
    """Show all the work, and what needs you, on a local web page.

    Example: relay ui --no-open --port 4700
    """
    show("/", no_open, port)


def show(path: str, no_open: bool, port: int | None) -> None:
    def announce(actual: int, key: str, is_new: bool) -> None:
        say(url := f"http://{server.HOST}:{actual}{path}?key={key}")
        elsewhere = f", so --port {port} is not used" if port not in (None, 0, actual) else ""
        notice("Serving until you press Ctrl-C." if is_new else f"This server was running already{elsewhere}.")
        if not no_open:  # a browser in the terminal does not return until it is left
            threading.Thread(target=webbrowser.open, args=(url,), daemon=is_new).start()

    server.run(port, announce)
