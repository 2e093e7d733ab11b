"""A proof together with the explanations of its doubts: what is still open, as data and as Markdown. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from relay_cli.markdown import code, prose, text
from relay_cli.proof.criteria import Criterion
from relay_cli.proof.model import Doubt, Explanation, Proof
from relay_cli.text import counted

DOUBTS_SHOWN = 30
_MARKS = {"proved": "✅", "passed": "☑️", "unconfirmed": "❔", "explained": "💬", "unchecked": "⬜", "failed": "❌"}


@dataclass(frozen=True)
class Verdict:
    proof: Proof
    explanations: Mapping[str, Explanation] = field(default_factory=dict)
    criteria: Sequence[Criterion] | None = None  # None where there are no requirements
    is_enforced: bool = True

    @property
    def open(self) -> list[Doubt]:
        return [doubt for doubt in self.proof.doubts if doubt.blocks and doubt.id not in self.explanations]

    @property
    def holds(self) -> bool:
        return not self.open and all(criterion.status != "failed" for criterion in self.criteria or ())

    @property
    def headline(self) -> str:
        explained = sum(doubt.id in self.explanations for doubt in self.proof.doubts)
        lesser = len(self.proof.doubts) - len(self.open) - explained
        parts = [counted(len(self.open), "open doubt") if self.open else "No open doubt"]
        failed = sum(criterion.status == "failed" for criterion in self.criteria or ())
        parts += [f"{failed} of the criteria failed"] * bool(failed)
        parts += [f"{explained} explained"] * bool(explained) + [f"{lesser} more reported"] * bool(lesser)
        return ", ".join(parts + ["not everything was tried"] * bool(self.proof.not_tried))

    def view(self) -> dict[str, Any]:
        doubts = [
            doubt.model_dump(mode="json")
            | {
                "open": doubt in self.open,
                "explanation": (given := self.explanations.get(doubt.id)) and given.model_dump(),
            }
            for doubt in self.proof.doubts
        ]
        criteria = [criterion.model_dump() for criterion in self.criteria or ()]
        shown = self.proof.model_dump(include={"proved", "notes", "not_tried", "runs", "seconds"})
        return {"holds": self.holds, **shown, "doubts": doubts, "criteria": criteria}

    def lines(self) -> list[str]:
        """For an agent's brief."""
        lines = [f"- Proved: {line}" for line in self.proof.proved] + [f"- {line}" for line in self.proof.notes]
        lines += [f"- Not tried: {line}" for line in self.proof.not_tried]
        for doubt in self.proof.doubts[:DOUBTS_SHOWN]:
            given = self.explanations.get(doubt.id)
            lines.append(describe(doubt) + (f"\n  Explained by {given.by}: {given.reason}" if given else ""))
        return lines + [
            f"- Criterion {c.number} ({c.status}): {c.detail}".removesuffix(": ") for c in self.criteria or ()
        ]

    def summary(self, files_url: str | None) -> list[str]:
        """The Markdown that a reviewer reads first. `files_url` is the address of the commit's files."""
        parts = []
        if self.criteria:
            rows = (
                f"| {_MARKS[c.status]} {c.status} | {c.number}. {prose(c.text)} | {prose(c.detail)} |"
                for c in self.criteria
            )
            parts.append("\n".join(["| | Criterion | Evidence |", "|---|---|---|", *rows]))
        elif self.criteria is not None:
            parts.append("The requirements have no numbered criteria, so none is tied to a test.")
        mode = "" if self.is_enforced else " Doubts are only reported here, and hold nothing up."
        parts.append(f"**Proof:** {self.headline}.{mode}")
        items = [self._item(doubt, files_url) for doubt in self.proof.doubts[:DOUBTS_SHOWN]]
        items += [f"- and {len(self.proof.doubts) - DOUBTS_SHOWN} more"] * (len(self.proof.doubts) > DOUBTS_SHOWN)
        items += [f"- ✅ {prose(line)}" for line in self.proof.proved] + [
            f"- {prose(line)}" for line in self.proof.notes
        ]
        items += [f"- Not tried: {prose(line)}" for line in self.proof.not_tried]
        return [*parts, "\n".join(items)] if items else parts

    def _item(self, doubt: Doubt, files_url: str | None) -> str:
        where = code(doubt.place) if doubt.path else ""
        if doubt.path and files_url and doubt.lines:
            where = f"[{where}]({files_url}/{quote(doubt.path)}#L{doubt.lines[0][0]}-L{doubt.lines[-1][1]})"
        line = f"{where}{': ' * bool(where)}{prose(doubt.text)} ({code(doubt.id)})"
        if (given := self.explanations.get(doubt.id)) is None:
            return f"- {'❓' if doubt.blocks else '▫️'} {line}"
        unreviewed = " after the review, so **unreviewed**" if given.is_reviewed is False else ""
        return f"- 💬 {line}\n  Explained by {given.by}{unreviewed}: {text(given.reason)}"


def describe(doubt: Doubt) -> str:
    return f"- Doubt {doubt.id}{f' at {doubt.place}' if doubt.path else ''}: {doubt.text}"
