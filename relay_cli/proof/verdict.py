"""A report together with the explanations of its doubts: the verdict, in words and as Markdown. No I/O."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import quote

from relay_cli.comparisons import showing
from relay_cli.markdown import code, prose, text
from relay_cli.proof.criteria import Criterion
from relay_cli.proof.lines import TO_READ, to_read
from relay_cli.proof.model import Doubt, Extent, Report
from relay_cli.proof.reasons import Explanation
from relay_cli.text import counted, listed

DOUBTS_SHOWN, PLACES_SHOWN = 30, 12
_MARKS = {"proved": "✅", "passed": "☑️", "unconfirmed": "❔", "explained": "💬", "unchecked": "⬜", "failed": "❌"}


class Place(NamedTuple):
    path: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last > self.first else "")


@dataclass(frozen=True)
class Verdict:
    report: Report
    explanations: Mapping[str, Explanation] = field(default_factory=dict)
    criteria: Sequence[Criterion] | None = None  # None where there are no requirements
    is_enforced: bool = True

    @property
    def open(self) -> list[Doubt]:
        return [doubt for doubt in self.report.doubts if doubt.blocks and doubt.id not in self.explanations]

    @property
    def failed_criteria(self) -> list[Criterion]:
        return [criterion for criterion in self.criteria or () if criterion.status == "failed"]

    @property
    def holds(self) -> bool:
        return not (self.open or self.failed_criteria)

    @property
    def word(self) -> Extent | Literal["in doubt", "explained"]:
        if not self.holds:
            return "in doubt"
        return "explained" if any(doubt.blocks for doubt in self.report.doubts) else self.report.extent

    @property
    def headline(self) -> str:
        """The word, and in brackets what stands behind it."""
        explained = sum(doubt.id in self.explanations for doubt in self.report.doubts)
        parts = []
        if self.open:
            parts.append(counted(len(self.open), "open doubt"))
        if self.failed_criteria:
            parts.append(f"{len(self.failed_criteria)} of the criteria failed")
        if explained:
            parts.append(f"{explained} explained" if parts else f"{counted(explained, 'doubt')} with a reason")
        if self.word == "partly proved":
            parts.append(self.report.gaps)
        elif lesser := len(self.report.doubts) - len(self.open) - explained:
            parts.append(f"{lesser} more reported")
        if self.word == "explained" and (self.report.not_tried or any(d.cause for d in self.report.doubts)):
            parts.append("not everything was tried")
        return f"{self.word} ({', '.join(parts)})" if any(parts) else self.word

    @property
    def tally(self) -> str:
        """The sum of the changed lines: "61 changed lines: 52 guarded by tests, 6 inert, 3 to read"."""
        states = Counter[str](line.state for line in self.report.lines if not line.is_removal)
        counts = {"guarded by tests": states["guarded"], "only run": states["run"], "inert": states["inert"]}
        parts = [f"{count:,} {words}" for words, count in counts.items() if count]
        parts.append(f"{sum(states[state] for state in TO_READ):,} to read")
        total = f"{counted(states.total(), 'changed line')}: {', '.join(parts)}"
        removals = len(self.report.lines) - states.total()
        return f"{total}, and {counted(removals, 'removal')} to read" if removals else total if states else ""

    @property
    def to_read(self) -> list[Place]:
        return [Place(*run) for run in to_read(self.report.lines)]

    def lines(self) -> list[str]:
        """For an agent's brief."""
        report = self.report
        lines = (
            [f"- {self.tally}{': ' if self.to_read else ''}{listed([*map(str, self.to_read)], 20)}"]
            if self.tally
            else []
        )
        lines += [f"- Proved: {line}" for line in report.proved] + [f"- {line}" for line in report.notes]
        lines += [f"- Public name: {line}" for line in report.interface]
        lines += [f"- Lead, which may be harmless: {line}" for line in report.leads[:DOUBTS_SHOWN]]
        lines += [f"- Not tried: {line}" for line in report.not_tried]
        for doubt in report.doubts[:DOUBTS_SHOWN]:
            given = self.explanations.get(doubt.id)
            lines.append(describe(doubt) + (f"\n  Explained by {given.by}: {given.reason}" if given else ""))
        lines += [f"- Criterion {c.number} ({c.status}): {c.detail}".removesuffix(": ") for c in self.criteria or ()]
        return [*lines, f"- Verdict: {self.headline}."]

    def summary(self, files_url: str | None, uploaded: Mapping[str, str] | None = None) -> list[str]:
        """The Markdown that a reviewer reads first. `files_url` is the address of the commit's files."""
        parts, report = [], self.report
        if self.tally:
            places = [_linked(place, files_url) for place in self.to_read]
            parts.append(f"**{self.tally}**" + (f": {listed(places, PLACES_SHOWN)}" if places else ""))
        if report.interface:
            parts.append("\n- ".join(["Public names that are gone or changed:\n", *map(prose, report.interface)]))
        if self.criteria:
            parts += _criteria(self.criteria, uploaded or {})
        elif self.criteria is not None:
            parts.append("The requirements have no numbered criteria, so none is tied to a test.")
        mode = "" if self.is_enforced else " Doubts are only reported here, and hold nothing up."
        parts.append(f"**Proof:** {prose(self.headline)}.{mode}")
        items = [self._item(doubt, files_url) for doubt in report.doubts[:DOUBTS_SHOWN]]
        if len(report.doubts) > DOUBTS_SHOWN:
            items.append(f"- and {len(report.doubts) - DOUBTS_SHOWN} more")
        items += [f"- ✅ {prose(line)}" for line in report.proved] + [f"- {prose(line)}" for line in report.notes]
        items += [f"- Not tried: {prose(line)}" for line in report.not_tried]
        return [*parts, "\n".join(items)] if items else parts

    def _item(self, doubt: Doubt, files_url: str | None) -> str:
        where = code(doubt.place) if doubt.path else ""
        if doubt.path and files_url and doubt.lines:
            where = f"[{where}]({files_url}/{quote(doubt.path)}#L{doubt.lines[0][0]}-L{doubt.lines[-1][1]})"
        line = f"{where}{': ' * bool(where)}{prose(doubt.text)} ({code(doubt.id)})"
        line += "".join(f"\n  - {code(each)}" for each in doubt.shown)
        if (given := self.explanations.get(doubt.id)) is None:
            return f"- {'❓' if doubt.blocks else '▫️'} {line}"
        unreviewed = " after the review, so **unreviewed**" if given.is_reviewed is False else ""
        return f"- 💬 {line}\n  {'- ' if doubt.shown else ''}Explained by {given.by}{unreviewed}: {text(given.reason)}"


def _criteria(criteria: Sequence[Criterion], uploaded: Mapping[str, str]) -> list[str]:
    rows, outputs = ["| | Criterion | Evidence |", "|---|---|---|"], []
    for each in criteria:
        status, pairing = f"{_MARKS[each.status]} {each.status}", ""
        if each.status in ("proved", "passed"):
            pairing = ". The reviewer confirmed this pairing" if each.is_confirmed else ". No reviewer confirmed this"
            status = status if each.is_confirmed else "❔ claimed"
        rows.append(f"| {status} | {each.number}. {prose(each.text)} | {prose(each.detail)}{pairing} |")
        if seen := each.compared:
            table = showing.side_by_side({"Before": seen.before, "After": seen.after}, uploaded)
            outputs.append(f"Criterion {each.number}:\n\n{table}")
    whose = ["The author paired each criterion with its evidence."] if any(each.claim for each in criteria) else []
    return ["\n".join(rows), *whose, *showing.within_limit(outputs)]


def _linked(place: Place, files_url: str | None) -> str:
    address = f"{files_url}/{quote(place.path)}#L{place.first}-L{place.last}"
    return f"[{code(str(place))}]({address})" if files_url else code(str(place))


def describe(doubt: Doubt, then: str = "") -> str:
    shown = "".join(f"\n    {line}" for line in doubt.shown)
    return f"- Doubt {doubt.id}{f' at {doubt.place}' if doubt.path else ''}: {doubt.text}{then}{shown}"


def with_remedy(doubt: Doubt) -> str:
    log = f" Its log: {doubt.log}" if doubt.log and doubt.kind in ("untried", "unclean", "breaks") else ""
    return describe(doubt, f" {doubt.remedy}.{log}")
