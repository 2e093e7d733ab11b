"""What a run has used so far, by the agent's transcript. An agent reports its usage only when it ends by itself."""

import math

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
