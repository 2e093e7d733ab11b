"""A stand-in for GitHub: a loopback server over real bare repositories.

Relay reaches it over HTTP (`rest`, `graph`). A test plays the people and the CI by calling methods of
`Repo` and `Pull`, and makes the service misbehave through `GitHub.faults`.
"""

from tests.rig.github.pulls import Pull
from tests.rig.github.records import Refusal
from tests.rig.github.repos import Repo
from tests.rig.github.server import GitHub

__all__ = ["GitHub", "Pull", "Refusal", "Repo"]
