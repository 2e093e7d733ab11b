"""A small flow that works, to start from."""

from pathlib import Path

from relay_cli.errors import RelayError
from relay_cli.store import files

_FLOW = """\
from pydantic import BaseModel

from relay_cli.flows import define_flow, step


class Topic(BaseModel):
    topic: str = "what this folder holds"


flow = define_flow(
    name={name!r},
    version="1",
    input=Topic,
    steps={{
        "write": step.prompt(prompt_file="prompts/{prompt}", output={{"artifact": "note.md"}}),
        "count": step.script(
            run='wc -w < "$RELAY_RUN_DIR/note.md"', depends_on=["write"], output={{"handoff": "words"}}
        ),
    }},
)
"""


def write(target: Path) -> Path:
    """Write the sample flow. `target` is a `.py` file, or a folder to hold `flow.py`."""
    file, name = (target, target.stem) if target.suffix == ".py" else (target / "flow.py", target.resolve().name)
    prompt = file.parent / "prompts" / (f"{name}.md" if target.suffix == ".py" else "write.md")
    if taken := next((path for path in (file, prompt) if path.exists()), None):
        raise RelayError(f"{taken} exists already")
    files.write_text(prompt, "Write one paragraph about {{input.topic}}.\n")
    files.write_text(file, _FLOW.format(name=name, prompt=prompt.name))
    return file
