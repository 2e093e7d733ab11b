"""Find an agent's input line, or a dialog, on its screen."""

import re
from collections.abc import Mapping

FOLDER_TRUST = {r"(?i)trust (this|the files in this) (folder|repository)": "trusting this folder"}


def input_box(screen: str, mark: str) -> tuple[str, str] | None:
    """Return the text after `mark` between the last two rules, and the footer. None if a dialog replaces the box."""
    parts = re.split(r"^─{20,} *$", screen.rstrip(), flags=re.MULTILINE)
    if len(parts) < 3 or not parts[-2].startswith(f"\n{mark}") or parts[-1].count("\n") > 4:
        return None
    return parts[-2].removeprefix(f"\n{mark}").strip(), parts[-1]


def start_dialog(screen: str, known: Mapping[str, str]) -> str | None:
    """Describe the dialog on the screen, to follow "its agent is". No hook reports the dialogs at start-up."""
    if not re.search(r"(?im)^[│ ]*[❯›>] 1\. |\benter (to )?(confirm|continue|select)", screen):
        return None
    topic = next((topic for pattern, topic in known.items() if re.search(pattern, screen)), None)
    return f"at a dialog about {topic}" if topic else "at a dialog"
