"""The agent programs, one adapter each behind `protocol.Agent`.

`relay hook` imports `events` from here on every tool call, so the names of `registry` are loaded at their first use.
"""

__all__ = [
    "NAMES",
    "available",
    "get",
    "interactive",
    "known",
    "misspellings",
    "mode_of",
    "names",
    "require",
    "stored_mode",
    "unknown_mode",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from relay_cli.agents.registry import (
        NAMES,
        available,
        get,
        interactive,
        known,
        misspellings,
        mode_of,
        names,
        require,
        stored_mode,
        unknown_mode,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(name)
        from relay_cli.agents import registry

        return getattr(registry, name)
