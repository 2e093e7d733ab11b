"""The block that ends a pull request's body: what Relay itself saw."""

import re
from contextlib import suppress

from relay_cli import agents
from relay_cli.checks import layout, planning
from relay_cli.checks.planning import Planned
from relay_cli.errors import RelayError
from relay_cli.findings import rules
from relay_cli.findings.model import SEVERITIES, Finding, place
from relay_cli.git import changes
from relay_cli.git.changes import Change
from relay_cli.projects.records import Project, State
from relay_cli.text import listed, one_line
from relay_cli.workflow import checks, gates, review_file

START, END = "<!-- relay:evidence -->", "<!-- /relay:evidence -->"
FINDINGS_SHOWN = 40


def render(project: Project, present: Change) -> str:
    state, planned = project.state(), checks.plan(project, present.tree)
    changed = changes.paths(project.repo, present.base, present.tree)
    authors = ", ".join(agents.get(name).title for name in state.evidence.authors)
    origin = f"Written by {authors}." if authors else "Relay saw no agent write it."
    sections = [
        f"### What Relay saw\n\nAt {present.head[:12]}. {origin}",
        _checks(state, planned, present),
        *_reach(project, state, planned, present.tree, changed),
        _review(project, state, present),
        *(
            f"**Waived by a person: {waiver.phase}**, at {waiver.change.head[:12]}. {text(waiver.reason)}"
            for waiver in state.evidence.waivers
        ),
    ]
    if edited := planning.defining(changed, [entry.run for entry in planned]):
        sections.append(f"**This change edits files that define checks:** {', '.join(map(code, edited[:20]))}")
    else:
        sections.append("This change edits no file that defines a check.")
    own = [section(name, words) for name, words in project.manifest.sections.items()]
    return "\n\n".join([START, "---", *own, *sections, END])


def section(name: str, words: str) -> str:
    """A feature's part of the block, which it can rewrite alone."""
    return f"<!-- relay:{name} -->\n{words}\n<!-- /relay:{name} -->"


def split(body: str) -> tuple[str, str]:
    """The text before and after the block."""
    start = body.rfind(START)
    if start < 0:
        return body, ""
    end = body.find(END, start)
    return body[:start], body[end + len(END) :] if end >= 0 else ""


def with_blocks_closed(markdown: str) -> str:
    """Close a code fence, comment or fold that is left open at the end, which would swallow whatever follows it."""
    if not re.search(r"```|~~~|<", markdown):
        return markdown
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().parse(f"{markdown}\n\nnext")
    last, closing = tokens[-1], []
    if last.type == "fence":
        closing.append(last.markup)
    elif last.type == "html_block":
        opening = re.match(r"\s*<(!--|\?|!\[CDATA\[|!|\w+)", last.content)
        name = opening[1] if opening else "!--"
        closing.append({"!--": "-->", "?": "?>", "![CDATA[": "]]>", "!": ">"}.get(name, f"</{name}>"))
    parts = (part for token in tokens for part in (token, *(token.children or ())) if part.type.startswith("html"))
    html = re.sub(r"(?s)<!--.*?(-->|$)", "", "".join(part.content for part in parts)).lower()
    closing += ["\n</details>"] * (html.count("<details") - html.count("</details"))
    return "\n".join([markdown.rstrip("\n"), *closing]) if closing else markdown


def text(words: str, limit: int = 400) -> str:
    """One line that GitHub shows as written: no markup, no mention, no way to close the block or an issue."""
    line = one_line(re.sub(r"[\x00-\x1f\x7f]", " ", words), limit)
    line = re.sub(r"([\\`*_\[\]|~])", r"\\\1", line).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"([@#])(?=\w)", r"\1&#8203;", line)


def code(words: str) -> str:
    line = one_line(words, 400)
    return f"<code>{text(line)}</code>" if re.search(r"[`|<]", line) else f"`{line}`"


def _checks(state: State, planned: list[Planned], present: Change) -> str:
    rows = ["| Check | Source | Result | Retries | Duration |", "|---|---|---|---|---|"]
    for entry in planned:
        if result := checks.result_of(state, entry.run, present.tree):
            seen = f"{text(checks.describe(result))} | {max(result.attempts - 1, 0)} | {result.seconds:.1f} s"
        else:
            seen = "not run | |" if entry.applies else "skipped: the change touches none of its paths | |"
        rows.append(f"| {code(entry.run)} | {text(entry.source)} | {seen} |")
    reason = text(state.evidence.no_checks_reason or "none was given")
    parts = ["\n".join(rows) if planned else f"**No checks ran.** The stated reason: {reason}"]
    if withdrawn := state.evidence.withdrawn_checks:
        parts.append(f"Named as a check, then removed: {', '.join(map(code, withdrawn))}")
    for command, outcome in state.evidence.replaced_checks.items():
        parts.append(f"**Replaced by the agent:** {code(command)}, which {text(outcome)}.")
    for entry in planned:
        if entry.dead_patterns:
            parts.append(f"Paths of {code(entry.run)} that match no file: {', '.join(map(code, entry.dead_patterns))}")
    return "\n\n".join(parts)


def _reach(project: Project, state: State, planned: list[Planned], tree: str, changed: list[str]) -> list[str]:
    """What the checks are known not to have run, and whether what they ran is known to be this branch's code."""
    if not (source := planning.source_files(changed)):
        return []
    parts = []
    if missed := planning.uncovered(planned, layout.of_tree(project.repo, tree), source):
        parts.append(f"**No configured or detected check covers:** {listed([*map(code, missed)], 20)}")
    results = [result for entry in planned if (result := checks.result_of(state, entry.run, tree)) and result.passed]
    if any(result.is_local for result in results):
        parts.append("Relay confirmed that the checks load the changed code from this branch's worktree.")
    elif results:
        parts.append("Relay could not confirm that the checks load the changed code from this branch's worktree.")
    return parts


def _review(project: Project, state: State, present: Change) -> str:
    record = state.evidence.review if review_file.covers(project, state.evidence.review, present) else None
    if record is None or gates.waiver(project, state, "review", present):
        written = []
        with suppress(RelayError):  # a person may waive a review that was never written
            written = review_file.read(project).findings
        return _findings("**Review:** waived.", rules.with_seen(written, state.evidence.seen_open), state, present)
    if record.agent is None:
        who = "reported by the author's agent; Relay did not run the reviewer."
    else:
        run = state.evidence.review_run
        edited = "" if run and run.findings == record.findings else " Its findings were edited afterwards."
        who = f"Relay ran the reviewer, {agents.get(record.agent).title}.{edited}"
    return _findings(f"**Review:** {who}", record.findings, state, present)


def _findings(heading: str, findings: list[Finding], state: State, present: Change) -> str:
    if not findings:
        return f"{heading} No findings."
    rows = ["| Finding | Severity | Status | Where | Summary |", "|---|---|---|---|---|"]
    worst_first = sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))
    for finding in worst_first[:FINDINGS_SHOWN]:
        status: str = finding.status
        seen = state.evidence.seen_open.get(finding.id)
        if status == "dismissed":
            status = f"dismissed: {text(finding.reason or '', 200)}"
        elif status == "fixed" and seen and seen.status == "open" and seen.tree == present.tree:
            status = "marked fixed, with no change to the code"
        where = code(place(finding)) if finding.path else ""
        rows.append(f"| {text(finding.id, 20)} | {finding.severity} | {status} | {where} | {text(finding.summary)} |")
    more = (
        f"\n\n{len(findings) - FINDINGS_SHOWN} lesser findings are not shown." if len(rows) - 2 < len(findings) else ""
    )
    return f"{heading}\n\n" + "\n".join(rows) + more
