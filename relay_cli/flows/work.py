"""What a step is given to work with, and what it gives back."""

import json
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay_cli.errors import RelayError
from relay_cli.flows.definition import Flow
from relay_cli.flows.kinds import Output
from relay_cli.runs.log import Run
from relay_cli.store import records
from relay_cli.text import Progress


@dataclass(frozen=True)
class StepJob:
    flow: Flow
    key: str  # the step's name; in a loop, `loop[2].name`
    values: Mapping[str, Any]  # the input, and the handoffs so far
    start_dir: Path
    run_dir: Path
    span: Run
    report: Progress
    cancelled: threading.Event
    fingerprint: str  # of the step's definition, and of the executions before it

    @property
    def result_file(self) -> Path:
        """Return where a step leaves the text that becomes its artifact."""
        return self.run_dir / "logs" / f"{self.key}.out"

    def folder(self, cwd: str | None) -> Path:
        folder = self.start_dir / Path(cwd or ".").expanduser()
        if not folder.is_dir():
            raise RelayError(f"its folder {folder} does not exist")
        return folder


@dataclass
class Done:
    handoff: Any = None
    has_output: bool = True
    code: int | None = None  # a command's exit code
    error: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0


def parse_handoff(text: str, output: Output) -> Any:
    """Return the JSON in a step's output, checked against its schema. A model may fence it, with a sentence before."""
    fenced = re.findall(r"^```(?:json)?\s*\n(.*)\n```\s*$", text, re.DOTALL | re.MULTILINE)
    for candidate in (text, *fenced):
        try:
            value = json.loads(candidate)
        except ValueError as error:
            problem = error
        else:
            return conform(value, output)
    raise RelayError(f"its output is not valid JSON: {problem}")


def conform(value: Any, output: Output) -> Any:
    return records.validate(output.model, value, "its output").model_dump(mode="json") if output.model else value
