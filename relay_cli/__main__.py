"""The `relay` command's entry point."""

import sys


def main() -> None:
    # An agent runs `relay hook` on every tool call, so that path must not pay for typer.
    if sys.argv[1:] == ["hook"]:
        from relay_cli.sessions.hook import main as run
    else:
        from relay_cli.cli.app import main as run
    run()


if __name__ == "__main__":
    main()
