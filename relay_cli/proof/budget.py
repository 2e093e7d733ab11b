"""The time that a proof may take."""

import time

DEFAULT = 120  # seconds
RUNS = 10  # of the tests, for which a budget that nobody has set always has room


class TimeBudget:
    """A budget that was set counts from the start. The default one counts from the end of the first sound run."""

    def __init__(self, seconds: float | None, is_resumed: bool = False) -> None:
        self._is_set = seconds is not None
        self.seconds = seconds or 0
        self.deadline = None if seconds is None else time.monotonic() + seconds * (2 if is_resumed else 1)

    def note_new_step(self) -> None:
        """A proof that goes on gets as long again to come back to where it stopped, or it might never get further."""
        if self._is_set and self.deadline:
            self.deadline = min(self.deadline, time.monotonic() + self.seconds)

    def make_room_for(self, seconds: float) -> None:
        """Take note of how long the tests take on the sound code."""
        wanted = max(DEFAULT, round(RUNS * seconds))
        if not self._is_set and wanted > self.seconds:
            self.deadline = (self.deadline or time.monotonic()) + wanted - self.seconds
            self.seconds = wanted

    def has_time(self) -> bool:
        return self.deadline is None or time.monotonic() < self.deadline
