"""A stack as plain data, which the terminal, `--json` and the page all show."""

from typing import TypedDict

from relay_cli.stacks import layers
from relay_cli.stacks.records import Stack
from relay_cli.views import summary
from relay_cli.views.model import ProjectView


class LayerView(ProjectView):
    merged: bool
    inside: str | None  # the open layer that it was merged into


class ConflictView(TypedDict):
    layer: str
    files: list[str]


class StackView(ProjectView):
    layers: list[LayerView]
    dropped: list[str]
    conflict: ConflictView | None


def view(stack: Stack) -> StackView:
    record, present, carried = stack.read(), stack.parts(), layers.carried_into(stack)
    move = record.move
    return {
        **summary.view(stack.project),
        "layers": [
            {
                **summary.view(stack.layer(slug)),
                "merged": has_merged and slug not in carried,
                "inside": carried.get(slug),
            }
            for slug, has_merged in present.items()
        ],
        "dropped": [slug for slug in record.dropped if slug not in present],
        "conflict": {"layer": move.slug, "files": move.conflicts} if move and move.conflicts else None,
    }


def standing(layer: LayerView) -> str:
    """Say in a few words how far a layer has come."""
    if layer["merged"] or layer["inside"]:
        return f"merged into {layer['inside']}" if layer["inside"] else "merged"
    if layer["pr"] and layer["watch"] and layer["watch"]["state"] in ("merged", "closed"):
        return "closed" if layer["watch"]["state"] == "closed" else "merged, not synced yet"
    return layer["phase"] or "published"
