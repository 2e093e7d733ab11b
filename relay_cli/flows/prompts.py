"""Prompt steps."""

import json
import math
import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from relay_cli import agents
from relay_cli.agents.protocol import Agent, Launch
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.flows import templates, work
from relay_cli.flows.kinds import Prompt, Source, Subagents
from relay_cli.flows.work import Done, Job
from relay_cli.runs import limits, recovery, retries, runner
from relay_cli.runs.runner import Outcome
from relay_cli.sessions import launches
from relay_cli.store import files, records

_TRANSIENT = re.compile(
    r"\b(408|429|5\d\d)\b|overloaded|rate.?limit|high demand|connect|timed? ?out|did not finish", re.I
)


class BudgetExceededError(RelayError):
    """A prompt step has spent its `max_budget_usd`."""


def run(step: Prompt, job: Job) -> Done:
    agent, outcomes = agents.require(step.agent or user.load().default_agent), list[Outcome]()
    text = templates.render(templates.source(job.flow, step), job.values, step.context_from, job.run_dir)
    with tempfile.TemporaryDirectory(prefix="relay-step-") as scratch:
        launch = _launch(step, job, agent, f"{text}{_wanted(step)}", Path(scratch))

        def ask(refusal: RelayError | None) -> str:
            if refusal is None:
                return _reply(step, job, agent, launch, outcomes).output
            job.report(f"{job.key}: {refusal.message}; asking again")
            prompt = f"That was refused: {refusal.message}. Reply with the corrected JSON alone."
            conversation = outcomes[-1].conversation  # an agent that cannot resume needs the task again
            text = prompt if conversation else f"{launch.prompt}\n\n{prompt}"
            again = replace(launch, prompt=text, conversation=conversation, resume=bool(conversation))
            return _reply(step, job, agent, again, outcomes).output

        if _wants_json(step):
            handoff = retries.until_accepted(ask, lambda reply: work.parse_handoff(reply, step.output))
            result = json.dumps(handoff, indent=2, ensure_ascii=False)
        else:
            result = ask(None)
            handoff = result if step.output.handoff else None
    files.write_text(job.result_file, result)
    spent = (sum(each.input_tokens for each in outcomes), sum(each.output_tokens for each in outcomes))
    return Done(handoff, input_tokens=spent[0], output_tokens=spent[1])


def _reply(step: Prompt, job: Job, agent: Agent, launch: Launch, outcomes: list[Outcome]) -> Outcome:
    """Run the agent, and again after a passing failure. The step's budget covers all of its attempts."""
    attempt, budget, timeout = 0, step.max_budget_usd, step.timeout_ms / 1000

    def left() -> float | None:
        spent = sum(each.cost_usd or 0 for each in outcomes)
        if budget and spent >= budget:
            raise BudgetExceededError(f"BudgetExceededError: it spent ${spent:.4f} of its ${budget:g}")
        return budget and budget - spent

    def prepare(chosen: Agent) -> Launch:
        own = launch if chosen is agent else _launch(step, job, chosen, launch.prompt, launch.scratch)
        return replace(own, max_budget_usd=left())

    def run_once(chosen: Agent, launch: Launch) -> Outcome:
        seconds = min(timeout, math.ceil(policy.deadline - time.time()))
        options: dict[str, Any] = {"parent_run_id": job.span.run_id, "timeout": seconds, "cancelled": job.cancelled}
        outcomes.append(runner.run(chosen, launch, name=chosen.name, **options))
        return outcomes[-1]

    # Another agent could not honour these, nor know what a conversation held.
    is_tied = step.agent or step.model or step.tools is not None or step.agents or budget or _wants_json(step)
    while True:
        policy = recovery.Policy(
            lambda line: job.report(f"{job.key}: {line}"),
            limits.should_wait(),
            () if is_tied else user.load().fallback,
            time.time() + timeout,
            job.cancelled,
        )
        _, outcome = recovery.run(agent, prepare, run_once, policy)
        left()
        if outcome.advice:
            job.report(f"warning: {outcome.advice}")
        if outcome.ok:
            return outcome
        if (attempt := attempt + 1) > step.max_retries or not _TRANSIENT.search(outcome.error or ""):
            raise RelayError(outcome.error or "the agent failed")
        job.report(f"{job.key}: {outcome.error}; trying again ({attempt} of {step.max_retries})")
        job.cancelled.wait(min(2 ** (attempt - 1), 30))


def _launch(step: Prompt, job: Job, agent: Agent, prompt: str, scratch: Path) -> Launch:
    launch = launches.unattended(agent, job.folder(step.cwd), prompt, scratch, {"RELAY_RUN_DIR": str(job.run_dir)})
    return replace(
        launch,
        writable=[*launch.writable, job.run_dir],
        context=step.system_prompt,
        model=step.model,
        tools=step.tools,
        subagents=_subagents(step, job),
        only_basic_variables=True,
    )


def _subagents(step: Prompt, job: Job) -> dict[str, dict[str, Any]]:
    defined = step.agents or []
    if isinstance(defined, Source):
        value = templates.look_up(job.values, defined.parts)
        given = value if isinstance(value, dict) and "agents" in value else {"agents": value}
        defined = records.validate(Subagents, {"agents": given["agents"]}, f"the handoff {defined.path}").agents
    return {agent.name: agent.model_dump(exclude={"name"}, exclude_none=True) for agent in defined}


def _wants_json(step: Prompt) -> bool:
    return bool(step.output.handoff or step.output.model) and step.output.format != "text"


def _wanted(step: Prompt) -> str:
    if model := step.output.model:
        return f"\n\nYour final reply must be JSON alone, of this schema:\n{json.dumps(model.model_json_schema())}"
    if _wants_json(step):
        return "\n\nYour final reply must be JSON alone."
    return (
        f"\n\nYour final reply is saved as {step.output.artifact}, so give its content alone."
        if step.output.artifact
        else ""
    )
