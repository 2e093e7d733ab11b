"""When to read a pull request next. No I/O."""

MINUTE = 60
_AFTER_QUIET_READS = (15, 15, 15, 15, 30, 30)
_LONGEST_PAUSE = 60
RESERVE = 0.3  # the share of the hourly allowance that is left to the user's own tools
_MAX_READ_COST = 10  # points


def pause_after(quiet_reads: int) -> float:
    """Return the seconds until the next full read, after this many in a row that found nothing new."""
    return MINUTE * (_AFTER_QUIET_READS[quiet_reads] if quiet_reads < len(_AFTER_QUIET_READS) else _LONGEST_PAUSE)


def back_off(failures: int, first: float) -> float:
    return float(min(first * 2 ** min(failures - 1, 10), 15 * MINUTE))


def may_spend(limit: int, remaining: int) -> bool:
    return remaining - _MAX_READ_COST >= limit * RESERVE
