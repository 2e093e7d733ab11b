"""The `relay` command's entry point."""

import sys


def main() -> None:
    # An agent runs `relay hook` on every tool call, so that path must not pay for typer.
    if sys.argv[1:] == ["hook"]:
        from relay_cli.hook.events import main as run
    elif sys.argv[1:] == ["hook", "--wait"]:
        from relay_cli.hook.waiter import main as run
    else:
        import atexit
        import gc

        # Looking for cycles among freshly imported classes, and again at exit, is a fifth of a short command.
        gc.set_threshold(400_000)
        atexit.register(gc.freeze)
        from relay_cli.cli.app import main as run
    run()


if __name__ == "__main__":
    main()
