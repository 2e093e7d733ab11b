"""Count the work that waits for each project to merge. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from relay_cli.programs.view_model import ProgramView
from relay_cli.views.model import ProjectView


def count(projects: Sequence[ProjectView], programs: Sequence[ProgramView]) -> Counter[str]:
    """Return, by slug, how many branches stand on a project's and how many items depend on it, however indirectly."""
    owners = {(view["repo"], view["branch"]): view["slug"] for view in projects if not view["has_merged"]}
    after = defaultdict(list)
    for view in projects:
        if not view["has_merged"] and (below := owners.get((view["repo"], view["base_branch"]))):
            after[below].append(view["slug"])
    for program in programs:
        items = [item for item in program["items"] if item["status"] not in ("merged", "cancelled")]
        names = {item["id"]: item["project"] or f"{program['slug']} {item['id']}" for item in items}
        for item in items:
            for other in names.keys() & item["depends_on"]:
                after[names[other]].append(names[item["id"]])

    def reached(start: str) -> set[str]:
        found, due = set[str](), [start]
        while due:
            fresh = set(after.get(due.pop(), ())) - found
            found |= fresh
            due += fresh
        return found - {start}

    return Counter({name: len(reached(name)) for name in after})
