"""Prompt steps."""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from relay_cli import agents
from relay_cli.agents.protocol import AgentAdapter, Launch
from relay_cli.config import user
from relay_cli.errors import RelayError
from relay_cli.flows import templates, work
from relay_cli.flows.kinds import FromValue, Prompt, Subagents
from relay_cli.flows.work import Done, StepJob
from relay_cli.runs import usage
from relay_cli.runs.jobs import AgentJob, Refused
from relay_cli.runs.runner import RunOutcome
from relay_cli.sessions import launches
from relay_cli.store import files, records


class BudgetExceededError(RelayError):
    """A prompt step has spent its `max_budget_usd`."""


def run(step: Prompt, job: StepJob) -> Done:
    agent = agents.require(agents.or_default(step.agent))
    text = templates.render(templates.source(job.flow, step), job.values, step.context_from, job.run_dir)
    with tempfile.TemporaryDirectory(prefix="relay-step-") as scratch:
        prompting = _PromptJob(
            step=step,
            job=job,
            prompt=f"{text}{_wanted(step)}",
            scratch=Path(scratch),
            first=agent,
            report=job.report,
            label=job.key,
            fallback=_fallback(step),
            timeout=step.timeout_ms / 1000,
            timeout_covers_waits=True,
            max_retries=step.max_retries,
            cancelled=job.cancelled,
            parent_run_id=job.span.run_id,
        )
        if _wants_json(step):
            handoff = prompting.run_until_accepted(prompting.parse_handoff)
            result = json.dumps(handoff, indent=2, ensure_ascii=False)
        else:
            result = prompting.run().output
            handoff = result if step.output.handoff else None
    files.write_text(job.result_file, result)
    spent = usage.total(prompting.outcomes)
    return Done(handoff, input_tokens=spent.input_tokens, output_tokens=spent.output_tokens)


@dataclass(kw_only=True)
class _PromptJob(AgentJob):
    step: Prompt
    job: StepJob
    prompt: str
    scratch: Path
    conversation: str | None = None  # in which a reply was refused

    def model_of(self, agent: AgentAdapter) -> str | None:
        return self.step.model

    def launch(self) -> Launch:
        prompt = self.prompt
        if self.refusal:
            self.say(f"{self.refusal}; asking again")
            correction = f"That was refused: {self.refusal}. Reply with the corrected JSON alone."
            # An agent that cannot resume needs the task again.
            prompt = correction if self.conversation else f"{prompt}\n\n{correction}"
        step, job = self.step, self.job
        env = {"RELAY_RUN_DIR": str(job.run_dir)}
        launch = launches.unattended(self.agent, job.folder(step.cwd), prompt, self.scratch, env)
        return replace(
            launch,
            conversation=self.conversation,
            resume=bool(self.conversation),
            writable=[*launch.writable, job.run_dir],
            context=step.system_prompt,
            model=step.model,
            tools=step.tools,
            subagents=_subagents(step, job),
            max_budget_usd=self._budget_left(),
            only_basic_variables=True,
        )

    def run_once(self, launch: Launch, timeout: float | None) -> RunOutcome:
        outcome = super().run_once(launch, timeout)
        self._budget_left()
        return outcome

    def parse_handoff(self, outcome: RunOutcome) -> Any:
        try:
            return work.parse_handoff(outcome.output, self.step.output)
        except RelayError as error:
            self.conversation = outcome.conversation
            raise Refused(error.message) from None

    def _budget_left(self) -> float | None:
        """Return what is left of the step's budget, which covers all of its runs. Raises if nothing is."""
        budget, spent = self.step.max_budget_usd, usage.total(self.outcomes).cost_usd or 0
        if budget and spent >= budget:
            raise BudgetExceededError(f"BudgetExceededError: it spent ${spent:.4f} of its ${budget:g}")
        return budget and budget - spent


def _fallback(step: Prompt) -> list[str]:
    """Return the agents that may take over. Another could not honour these options, nor know a conversation."""
    has_options = step.agent or step.model or step.tools is not None or step.agents or step.max_budget_usd
    return [] if has_options or _wants_json(step) else user.load().fallback


def _subagents(step: Prompt, job: StepJob) -> dict[str, dict[str, Any]]:
    defined = step.agents or []
    if isinstance(defined, FromValue):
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
