"""The ways in which a request to a forge fails."""

from relay_cli.errors import RelayError


class ForgeError(RelayError):
    """A request failed.

    `status` is None when no answer came. `transient` says that the same request may work later, and
    `retry_at`, set only by a rate limit, says when, in seconds since the epoch.
    """

    def __init__(
        self,
        message: str,
        fix: str | None = None,
        *,
        status: int | None = None,
        transient: bool = False,
        retry_at: float | None = None,
    ) -> None:
        super().__init__(message, fix)
        self.status = status
        self.transient = transient
        self.retry_at = retry_at

    @property
    def outcome_unknown(self) -> bool:
        """Whether the forge neither confirmed nor refused the request, so that a write may have been applied."""
        return self.transient and self.retry_at is None


class BaseLocked(ForgeError):
    """The forge manages this pull request's base branch itself, and refuses to change it."""
