"""`relay ui`."""

import sys
import threading
import webbrowser
from typing import Annotated

import typer

from relay_cli.cli import options
from relay_cli.cli.output import notice, say

app = typer.Typer()

NoOpenOption = Annotated[bool, typer.Option("--no-open", help="Do not open the browser.")]
PortOption = Annotated[int | None, typer.Option(min=0, max=65535, help="By default the last one, or any free one.")]


@app.command()
def ui(
    no_open: NoOpenOption = False,
    port: PortOption = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Pages that can change nothing.")] = False,
) -> None:
    """Show all the work on a local web page, where you can judge it and act on it.

    Example: relay ui --no-open --port 4700
    """
    show("/", no_open, port, read_only)


def show(path: str, no_open: bool, port: int | None, read_only: bool = False) -> None:
    from relay_cli.ui import server  # with the web libraries, which `relay program` must not wait for

    def announce(actual: int, key: str, is_new: bool, new_code: server.NewCode | None) -> None:
        def address() -> str:
            return f"http://{server.HOST}:{actual}{path}?key={key}" + (f"#code={new_code()}" if new_code else "")

        def give_more() -> None:
            for _ in sys.stdin:
                say(address())

        say(address())
        if new_code:
            notice("Serving until you press Ctrl-C. That address lets one browser act; press Enter for another.")
            threading.Thread(target=give_more, daemon=True).start()
        elif is_new:
            notice("Serving, to read only, until you press Ctrl-C.")
        else:
            elsewhere = f", so --port {port} is not used" if port not in (None, 0, actual) else ""
            notice(f"This server was running already{elsewhere}. To act, get an address in its own terminal.")
        if not no_open:  # a browser in the terminal does not return until it is left
            threading.Thread(target=webbrowser.open, args=(address(),), daemon=is_new).start()

    server.run(port, not read_only and options.can_ask_person() and sys.stdout.isatty(), announce)
