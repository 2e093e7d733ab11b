"""Add up what agents have used. An agent reports its usage only when it ends by itself; its transcript says sooner."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from relay_cli.agents.protocol import AgentAdapter, is_interactive


class Counted(Protocol):
    """A reply, a run or a run's record."""

    @property
    def input_tokens(self) -> int: ...
    @property
    def output_tokens(self) -> int: ...
    @property
    def cost_usd(self) -> float | None: ...


class Total(NamedTuple):
    input_tokens: int
    output_tokens: int
    cost_usd: float | None = None  # None if no part has a price


def total(parts: Sequence[Counted]) -> Total:
    prices = [part.cost_usd for part in parts if part.cost_usd is not None]
    return Total(
        input_tokens=sum(part.input_tokens for part in parts),
        output_tokens=sum(part.output_tokens for part in parts),
        cost_usd=sum(prices) if prices else None,
    )


def between(agent: AgentAdapter, conversation: str | None, start: float, end: float = math.inf) -> Total | None:
    """Add up a conversation's replies in that time. None if the agent keeps no transcript, or it has none of them."""
    if not (conversation and is_interactive(agent)):
        return None
    used = [each for each in agent.usage(conversation) if start <= each.at < end]
    return total(used) if used else None


class TokenCap:
    """Tells when a run goes on past its tokens. The reply that passes it may be its last, and is spared."""

    def __init__(self, agent: AgentAdapter, tokens: float | None, began: float) -> None:
        self._agent, self._tokens, self._began = agent, tokens, began
        self._used, self._next_count = 0, 0.0

    def is_passed(self, conversation: str | None) -> bool:
        if self._tokens is None or (now := time.monotonic()) < self._next_count:
            return False
        used, before = between(self._agent, conversation, self._began), self._used
        self._used = used.input_tokens + used.output_tokens if used else 0
        self._next_count = now + max(0.2, 20 * (time.monotonic() - now))  # a long transcript is slow to read
        return self._used > before >= self._tokens
