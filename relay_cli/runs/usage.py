"""What a run has used so far, by the agent's transcript. An agent reports its usage only when it ends by itself."""

import math
import time

from relay_cli.agents.protocol import Agent, Usage, is_interactive


def between(agent: Agent, conversation: str | None, start: float, end: float = math.inf) -> Usage | None:
    """Add up a conversation's replies in that time. None if the agent keeps no transcript, or it has none of them."""
    if not (conversation and is_interactive(agent)):
        return None
    used = [each for each in agent.usage(conversation) if start <= each.at < end]
    if not used:
        return None
    prices = [each.cost_usd for each in used if each.cost_usd is not None]
    tokens = sum(each.input_tokens for each in used), sum(each.output_tokens for each in used)
    return Usage(start, *tokens, cost_usd=sum(prices) if prices else None)


class Limit:
    """Tells when a run goes on past its tokens. The reply that passes it may be its last, and is spared."""

    def __init__(self, agent: Agent, tokens: float | None, began: float) -> None:
        self._agent, self._tokens, self._began = agent, tokens, began
        self._used, self._next_count = 0, 0.0

    def is_passed(self, conversation: str | None) -> bool:
        if self._tokens is None or (now := time.monotonic()) < self._next_count:
            return False
        used, before = between(self._agent, conversation, self._began), self._used
        self._used = used.input_tokens + used.output_tokens if used else 0
        self._next_count = now + max(0.2, 20 * (time.monotonic() - now))  # a long transcript is slow to read
        return self._used > before >= self._tokens
