"""Show a project's change and evidence in the terminal."""

from collections.abc import Iterator

from relay_cli.cli.output import say
from relay_cli.projects.questions import RELAYED
from relay_cli.projects.records import Project
from relay_cli.text import counted, listed, one_line
from relay_cli.views.model import ChangeView, Json

FILES_SHOWN = 15


def show(change: ChangeView) -> None:
    for heading, lines in _sections(change):
        if heading:
            say("\n".join([f"\n  {heading}", *(f"    {one_line(line, 200)}" for line in lines)]))


def show_unpublished(project: Project) -> None:
    """Tell the user where the branch and its description are, when there is no pull request."""
    if sent := project.state().published:
        say(f"Done. There is no remote on a known forge, so no pull request: {project.manifest.branch} is ready.\n")
        say(f"{sent.title}\n\n{sent.description}\n\n{sent.evidence}")
    else:
        say(f"Every phase of {project.slug} is done. Its workflow opens no pull request.")


def _file(file: Json) -> str:
    name = f"{file['renamed_from']} → {file['path']}" if "renamed_from" in file else file["path"]
    return f"{name} (binary)" if file["added"] is None else f"{name} +{file['added']} -{file['removed']}"


def _sections(change: ChangeView) -> Iterator[tuple[str, list[str]]]:
    if files := change["files"]:
        lines = list(map(_file, files))
        more = [f"and {len(files) - FILES_SHOWN} more"] * (len(files) > FILES_SHOWN)
        yield (
            f"Changed: {counted(len(files), 'file')} in {counted(len(change['commits']), 'commit')}",
            lines[:FILES_SHOWN] + more,
        )
        yield "Checks" * bool(change["checks"]), [f"{check['run']}: {check['outcome']}" for check in change["checks"]]
    if offer := change["checks_to_keep"]:
        yield "For later projects", [offer]
    dropped = [f"{check['run']}: {check['outcome']}" for check in change["dropped_checks"]]
    yield "No longer checked" * bool(dropped), dropped
    if proof := change["proof"]:
        doubts = [(d, d["explanation"]) for d in proof["doubts"]]
        lines = [f"{d['id']}: {d['text']}" + (f" Explained: {given['reason']}" if given else "") for d, given in doubts]
        yield f"Proof: {proof['headline']}", lines
    if review := change["review"]:
        who = f"run by Relay on {review['by']}" if review["by"] else "reported by the author's agent"
        lines = [
            f"{f['id']} ({f['severity']}, {f['status']}): {f['summary']} [{f['label']}]" for f in review["findings"]
        ]
        yield f"Review: {counted(len(lines), 'finding')}, {who}{'' if review['is_current'] else ', out of date'}", lines
    waivers = [f"{w['phase']}{'' if w['holds'] else ' (lapsed)'}: {w['reason']}" for w in change["waivers"]]
    yield "Waived" * bool(waivers), waivers
    answers = [
        f"{each['id']}{RELAYED * each['is_relayed']}: {one_line(each['text'], 80)} → {each['answer']}"
        + (f" Changed afterwards: {listed(each['rewritten'])}" if each["rewritten"] else "")
        for each in change["answers"]
    ]
    yield "Answered" * bool(answers), answers
    told = [f"{each['id']}{RELAYED * each['is_relayed']}: {each['text']}" for each in change["amendments"]]
    yield "Told" * bool(told), told
    unpushed = [f"{commit['commit'][:10]} {commit['subject']}" for commit in change["unpushed"]][-FILES_SHOWN:]
    unpushed += [f"not committed: {listed(change['uncommitted'])}"] * bool(change["uncommitted"])
    yield "Not pushed" * bool(unpushed), unpushed
