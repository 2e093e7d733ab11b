"""The user's voice: their profile, and the samples to build one from."""

from collections.abc import Sequence
from itertools import islice

from relay_cli.forges.github import reviews
from relay_cli.forges.model import Repository
from relay_cli.store import files, paths

SAMPLES_EACH = 100


def profile() -> str | None:
    return (files.read_text(paths.voice()) or "").strip() or None


def samples(repositories: Sequence[Repository]) -> list[str]:
    """Return the user's own review comments. What Relay drafted for them would only teach it its own voice."""
    by_hand = ((body for body in reviews.own_comments(source) if "<!-- relay" not in body) for source in repositories)
    return [body for bodies in by_hand for body in islice(bodies, SAMPLES_EACH)]
