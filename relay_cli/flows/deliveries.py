"""Deliver steps."""

import zlib

from relay_cli.checkouts.consent import nobody_to_ask
from relay_cli.config.models import fields_of
from relay_cli.flows import templates
from relay_cli.flows.kinds import Deliver
from relay_cli.flows.work import Done, StepJob
from relay_cli.projects import catalog, create, naming
from relay_cli.runs import usage
from relay_cli.views.model import PullView
from relay_cli.workflow import drive


def run(step: Deliver, job: StepJob) -> Done:
    """Deliver the step's task as a project.

    The project's name follows from the run, the step and the task, so a resume finds it again.
    """
    task = templates.render(step.task, job.values, step.context_from, job.run_dir)
    mark = zlib.crc32(f"{job.span.workflow_id} {job.key} {task}".encode())
    spec = create.ProjectSpec(
        task, f"{naming.slug_of(naming.title_of(task), 30)}-{mark:08x}", step.agent, step.workflow
    )
    project = catalog.lookup(spec.name) or create.create(job.folder(step.cwd), spec, job.report, nobody_to_ask)
    if project.state().phase:
        drive.in_subprocess(project, job.report, job.span.run_id, job.cancelled)
    pull, runs = project.state().pr, [event for event in project.timeline() if event["event"] == "ran"]
    handoff = {"slug": project.slug, "branch": project.manifest.branch, "pr": pull and fields_of(PullView, pull)}
    spent = usage.total([usage.Total(run["input_tokens"], run["output_tokens"]) for run in runs])
    return Done(handoff, input_tokens=spent.input_tokens, output_tokens=spent.output_tokens)
