"""`relay review`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from relay_cli import agents
from relay_cli.actions import handlers
from relay_cli.agents import setup
from relay_cli.cli import options
from relay_cli.cli.agent_option import AgentArgOption, AgentOption, EffortOption, ModelOption, choice_of
from relay_cli.cli.options import HeadlessOption
from relay_cli.cli.output import JsonOption, emit_json, notice, say, table
from relay_cli.config import user
from relay_cli.errors import RelayError, UsageError
from relay_cli.reviews import drafts, records, reference, reviewer, rounds, upkeep
from relay_cli.reviews.records import PullReview
from relay_cli.sessions import launcher


class ReviewGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Read `relay review REF` as `relay review start REF`."""
        named = args and args[0] in (*self.commands, "--help", "-h")
        return super().parse_args(ctx, args if named or (ctx.resilient_parsing and not args) else ["start", *args])


app = typer.Typer(
    cls=ReviewGroup,
    help="Review a pull request into a draft that you submit.\n\nExample: relay review acme/widgets#12",
)

_REFERENCE = "owner/repo#N, a URL, or '#N' inside a clone."


@app.command()
def start(
    pull: Annotated[str, typer.Argument(help=_REFERENCE)],
    focus: Annotated[str | None, typer.Argument(help="What to look at most closely.", show_default=False)] = None,
    agent_name: AgentOption = None,
    model: ModelOption = None,
    effort: EffortOption = None,
    agent_args: AgentArgOption = None,
    wait: options.WaitOption = None,
    no_launch: Annotated[bool, typer.Option("--no-launch", help="Only prepare, and print the brief.")] = False,
    headless: HeadlessOption = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="A new conversation, even for a reviewed head.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Check a pull request out, and launch the review-pr skill on it. The word start can be left out."""
    options.check_way(as_json, no_launch=no_launch, headless=headless)
    review = PullReview(reference.parse(pull, Path.cwd()))
    name = agent_name or (no_launch and os.environ.get("RELAY_AGENT")) or user.load().default_agent
    reviewer.check_guarded(agents.get(name))
    agent = agents.get(name) if no_launch else agents.require(name, for_terminal=not headless)
    choice = choice_of(agent, bool(agent_name), model, effort, agent_args)
    if no_launch:
        rounds.prepare(review, Path.cwd(), notice, focus)
        record = reviewer.remember(review, agent, choice)
        setup.generate(agent)
        brief = rounds.brief(review, record, agent)
        return emit_json(asdict(brief)) if as_json else say(brief.text)
    with launcher.hold(review.address, handlers.for_launcher()) as held:
        rounds.prepare(review, Path.cwd(), notice, focus)
        record = reviewer.remember(review, agent, choice)
        if not headless:
            raise typer.Exit(1 if reviewer.interactive(held, review, record, agent, fresh, notice) else 0)
        is_due = fresh or focus or not record.rounds[-1].outcome
        summary = (
            reviewer.unattended(held, review, record, agent, notice, wait) if is_due else "This head has been reviewed."
        )
    view = upkeep.view(review)
    return emit_json({**view, "summary": summary}) if as_json else say(f"{summary}\n\n{view['outcome']}")


@app.command()
def publish(
    pull: Annotated[str | None, typer.Argument(help=f"{_REFERENCE} By default, this session's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Turn the round's round.json into your pending review. It is never submitted."""
    if not (pull := pull or os.environ.get("RELAY_REVIEW")):
        raise UsageError("say which pull request", "relay review publish owner/repo#N")
    published = drafts.publish(PullReview(reference.parse(pull, Path.cwd())))
    emit_json(asdict(published)) if as_json else say(published.outcome)


@app.command()
def status(as_json: JsonOption = False) -> None:
    """List the reviews, with their open findings."""
    found = []
    for review in records.every():
        try:
            upkeep.catch_up(review)
        except RelayError as error:
            notice(f"warning: {review.pull} is shown as last seen: {error.message}")
        try:
            found.append(upkeep.view(review))
        except RelayError as error:
            notice(f"warning: {error.message}")
    if as_json:
        return emit_json(found)
    rows = [(view["pull"], view["title"], str(view["open"]), view["outcome"] or "not published") for view in found]
    return table(("PULL REQUEST", "TITLE", "OPEN", "LAST ROUND"), rows) if rows else say("There are no reviews.")
