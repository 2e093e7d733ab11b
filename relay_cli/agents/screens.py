"""Finding an agent's input line on its screen."""

import re


def input_box(screen: str, mark: str) -> tuple[str, str] | None:
    """The text after `mark` between the last two rules, and the footer below. A dialog or a menu replaces that box."""
    parts = re.split(r"^─{20,} *$", screen.rstrip(), flags=re.MULTILINE)
    if len(parts) < 3 or not parts[-2].startswith(f"\n{mark}") or parts[-1].count("\n") > 4:
        return None
    return parts[-2].removeprefix(f"\n{mark}").strip(), parts[-1]
