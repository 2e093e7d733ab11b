"""The errors that Relay shows to people, and their exit codes."""


class RelayError(Exception):
    """Something failed or was refused. `fix` is the command that deals with it."""

    exit_code = 1

    def __init__(self, message: str, fix: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message}\n  run: {self.fix}" if self.fix else self.message


class UsageError(RelayError):
    """The command line is wrong."""

    exit_code = 2


class Waiting(RelayError):
    """Nothing more can happen until a person acts."""

    exit_code = 3


class Declined(RelayError):
    """A person said no, so the work stops without having failed."""


class NoSuchProject(RelayError):
    """No project has the name that was given."""

    def __init__(self, name: str, hint: str = "") -> None:
        super().__init__(f"no project named {name}" + (f": {hint}" if hint else ""), "relay status --all")
        self.name = name
