"""Stop a project's headless runs at a limit on money or tokens, and ask the person."""

import re

from relay_cli import agents
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.errors import RelayError, UsageError
from relay_cli.projects import choices, costs, questions
from relay_cli.projects.records import Budget, Project
from relay_cli.text import silent

NONE = "none"
FIRST_PRICE = 5e-6  # dollars a token, until one of the project's runs has been priced


def parse(text: str) -> Budget | None:
    """Read dollars (5, $2.50), tokens (500k, 2M, 9000 tokens) or "none"."""
    words = text.strip().lower()
    if words == NONE:
        return None
    if (found := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?(?:([km])(?: ?tokens)?|tokens)", words)) and float(found[1]):
        return Budget(amount=float(found[1]) * {"k": 1e3, "m": 1e6, None: 1}[found[2]], unit="tokens")
    if (found := re.fullmatch(r"\$?(\d{1,9}(?:\.\d+)?)(?: ?usd)?", words)) and float(found[1]):
        return Budget(amount=float(found[1]), unit="usd")
    raise UsageError(f"{text!r} is not a budget: give dollars such as 5, tokens such as 500k or 2M, or {NONE}")


def reports_money(agent: AgentAdapter) -> bool:
    return "max_budget_usd" in agent.honours


def check(budget: Budget | None, agent: AgentAdapter) -> None:
    if budget and budget.unit == "usd" and not reports_money(agent):
        raise RelayError(f"{agent.title} reports no money, so {budget} cannot stop it: give tokens, as in --budget 2M")


def set_to(project: Project, budget: Budget | None) -> None:
    _store(project, budget)
    questions.withdraw(project, "budget")


def left(project: Project) -> Budget | None:
    """Return what is left of the budget. If it is spent, ask the person and raise `Waiting`."""
    holder, budget = _holder(project)
    if not budget:
        return None
    spent = _spent(holder, budget)
    if spent.amount >= budget.amount:
        text = (
            f"{holder.slug} has spent {spent} of its budget of {budget}. Go on? "
            f'Answer "yes" for as much again, or give a new budget.'
        )
        questions.ask(project, text, "budget")
        questions.stop_if_waiting(project)
    return Budget(amount=budget.amount - spent.amount, unit=budget.unit)


def apply_answer(project: Project, text: str) -> None:
    """Raise the budget as an answer says. Raises if the answer is neither a go-ahead nor a budget."""
    holder, budget = _holder(project)
    if not questions.is_assent(text):
        try:
            budget = parse(text)
        except UsageError as error:
            raise UsageError(f'{error.message}. Or answer "yes". Until then {project.slug} stays stopped') from None
    elif budget:
        budget = Budget(amount=_spent(holder, budget).amount + budget.amount, unit=budget.unit)
    _store(holder, budget)


def _store(holder: Project, budget: Budget | None) -> None:
    with holder.edit_manifest() as manifest:
        manifest.budget = budget
    holder.log("budget", f"the budget is {budget or NONE}")


def _holder(project: Project) -> tuple[Project, Budget | None]:
    """Return the project whose budget applies, which for a layer may be its stack, and that budget."""
    holder = next((each for each in choices.with_parent(project) if each.manifest.budget), project)
    return holder, holder.manifest.budget


def _spent(holder: Project, budget: Budget) -> Budget:
    projects = costs.all_projects()
    spent = costs.gather(projects, costs.family(holder.slug, projects), silent)
    tokens = [(each, (each.input_tokens or 0) + (each.output_tokens or 0)) for each in spent]
    if budget.unit == "tokens":
        return Budget(amount=sum(count for _, count in tokens), unit="tokens")
    # Claude gives the money only when a run ends. What has no price yet is taken at the average of what has one.
    dollars = sum(each.cost_usd or 0 for each in spent)
    priced = sum(count for each, count in tokens if each.is_priced)
    unpriced = sum(count for each, count in tokens if not each.is_priced and each.agent in _agents_with_prices())
    return Budget(amount=dollars + unpriced * (dollars / priced if dollars and priced else FIRST_PRICE), unit="usd")


def _agents_with_prices() -> list[str]:
    return [name for name in agents.NAMES if reports_money(agents.get(name))]
