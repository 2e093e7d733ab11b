"""Bring what an earlier release, or Relay's predecessor in Go, stored of a project into today's shape.

Each function takes a record's JSON as it is read, and leaves one that is up to date as it is.
"""

from typing import Any

Json = dict[str, Any]


def manifest(data: Json) -> Json:
    if isinstance(branch := data.get("branch"), str) and not data.get("worktree"):
        data["worktree"] = f"{data.get('repo')}/.worktrees/{branch.replace('/', '_')}"
    data["trunk"] = data.get("trunk") or data.get("base_branch") or "main"
    if lead := data.pop("asks", None):
        data["questions_to"] = lead
    return data


def question(data: Json) -> Json:
    if data.get("kind") == "pause" and not data.get("phase"):
        data["phase"] = str(data.get("text")).partition(" ")[0]
    return data


def evidence(data: Json) -> Json:
    if review_rounds := data.pop("failed_rounds", None):
        data["rounds"] = {"review": review_rounds}
    if isinstance(doubt_rounds := data.pop("doubt_rounds", None), dict):
        data["rounds"] = data.get("rounds", {}) | {f"doubt {name}": each for name, each in doubt_rounds.items()}
    return data


def proof(data: Json) -> Json:
    """Move into the report what was found in the commits."""
    if "scanned" in data and isinstance(report := data.get("proof"), dict):
        doubts = [*data.pop("scanned"), *report.get("doubts", ())]
        report |= {"doubts": doubts, "trailers": data.pop("trailers", {}), "gaps": "an older Relay tried it"}
    return data


def event(data: Json, earlier: list[Json]) -> Json:
    """Give a stack's news of a layer the list of layers that it led to."""
    if data.get("event") == "layer" and "parts" not in data:
        parts = dict(next((each["parts"] for each in reversed(earlier) if "parts" in each), {}))
        first, *_, last = str(data.get("text")).split()
        if first == "dropped":
            parts.pop(last, None)
        elif last != "merged":
            parts[last] = False
        data["parts"] = parts
    return data
