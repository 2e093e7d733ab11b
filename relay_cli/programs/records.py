"""Programs on disk, in `programs/{active,archived}/<slug>/`. Only commands write there."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from relay_cli import agents
from relay_cli.errors import RelayError
from relay_cli.git import repository
from relay_cli.mail import mailbox
from relay_cli.programs.model import ENDED, Contract, ProgramPlan
from relay_cli.projects import catalog, naming
from relay_cli.projects.questions import RELAYED
from relay_cli.store import files, paths, records
from relay_cli.store.clock import stamp
from relay_cli.store.locks import locked

TEXT_LIMIT = 256 << 10  # of a goal, a contract or a request
NAME_LIMIT = 32  # leaves room for a worker's `-w123`


@dataclass(frozen=True)
class Program:
    """Its slug is also its lead's address, and the name of its pool of pull requests."""

    slug: str

    @property
    def dir(self) -> Path:
        archived = _status_dir("archived") / self.slug
        return archived if archived.is_dir() else _status_dir("active") / self.slug

    def read(self) -> ProgramPlan:
        if (plan := records.read(self.dir / "program.json", ProgramPlan)) is None:
            raise RelayError(f"{self.dir / 'program.json'} is missing")
        return plan

    def goal(self) -> str:
        return (files.read_text(self.dir / "goal.md") or "").strip()

    @contextmanager
    def edit(self, even_ended: bool = False) -> Iterator["PlanEdit"]:
        """Change the plan under its lock.

        Nothing is written, the history included, if the block raises or changes nothing.
        """
        with locked(paths.lock_file(f"program-{self.slug}")):
            edit = PlanEdit(plan := self.read(), [])
            if plan.status in ENDED and not even_ended:
                raise RelayError(f"{self.slug} is {plan.status}, and cannot be changed")
            before = plan.model_dump()
            yield edit
            if plan.model_dump() != before:
                records.write(self.dir / "program.json", plan)
            if plan.model_dump(include={"decisions"})["decisions"] != before["decisions"]:
                files.write_text(self.dir / "decisions.md", _decision_log(plan))
            if edit.events:
                with (self.dir / "history.md").open("a") as history:
                    history.writelines(f"- {stamp()} {' '.join(event.split())}\n" for event in edit.events)
            if plan.status in ENDED and self.dir.parent.name == "active":
                self.dir.rename(paths.make_dir(_status_dir("archived")) / self.slug)

    def history(self) -> list[dict[str, str]]:
        lines = (line.split(" ", 2) for line in (files.read_text(self.dir / "history.md") or "").splitlines())
        return [{"time": line[1], "text": line[2]} for line in lines if len(line) == 3]

    def contract_file(self, contract: Contract) -> Path:
        return self.dir / "contracts" / f"{contract.ref}.md"

    def altered(self, plan: ProgramPlan) -> list[str]:
        """Return the contracts whose files are not what was published."""
        paths_of = ((contract, self.contract_file(contract)) for contract in plan.contracts)
        return [c.ref for c, path in paths_of if not path.is_file() or digest(path.read_bytes()) != c.sha256]


@dataclass(frozen=True)
class PlanEdit:
    plan: ProgramPlan
    events: list[str]  # for the history


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def create(folder: Path, goal: str, name: str | None, agent_name: str | None) -> Program:
    if not goal.strip():
        raise RelayError("the goal is empty", 'relay program new "GOAL"')
    agent, root = agents.get(agents.or_default(agent_name)), repository.locate(folder).root
    title = naming.title_of(goal)
    with locked(paths.lock_file("projects")):  # a program and a project must not share an address
        for other in map(Program, slugs("active")):
            if name in (None, other.slug) and other.goal() == goal.strip() and other.read().repo == str(root):
                raise RelayError(f"this goal is already the program {other.slug}", f"relay program resume {other.slug}")
        used = catalog.taken() | {slug.lower() for status in catalog.STATUSES for slug in slugs(status)}
        if name is not None and (naming.check_name(name).lower() in used or len(name) > NAME_LIMIT):
            raise RelayError(f"the name {name} is taken, or over {NAME_LIMIT} characters: choose another")
        wanted = naming.slug_of(title, NAME_LIMIT)
        slug = name or next(slug for slug in naming.variants(wanted, NAME_LIMIT) if slug not in used)
        draft = _status_dir("active") / ".new"
        shutil.rmtree(draft, ignore_errors=True)
        plan = ProgramPlan(slug=slug, title=title, repo=str(root), agent=agent.name, created=stamp())
        records.write(draft / "program.json", plan)
        files.write_text(draft / "goal.md", f"{goal.strip()}\n")
        files.write_text(draft / "history.md", f"- {plan.created} created\n")
        files.write_text(draft / "decisions.md", _decision_log(plan))
        draft.rename(draft.with_name(slug))
        paths.make_dir(mailbox.folder(slug))
    return Program(slug)


def slugs(status: str) -> list[str]:
    return files.names_in(_status_dir(status))


def find(name: str) -> Program:
    """Find a program by its slug, or by a prefix that only one has."""
    if found := catalog.pick(name, {status: slugs(status) for status in catalog.STATUSES}):
        return Program(found[1])
    raise RelayError(f"no program named {name}", "relay program list")


def _status_dir(name: str) -> Path:
    return paths.programs() / name


def _decision_log(plan: ProgramPlan) -> str:
    entries = (
        f"## {decision.id}, for {decision.item or 'the program'} ({decision.opened})\n\n{decision.question}\n\n"
        + (
            f"Decided {decision.resolved}{RELAYED * decision.is_relayed}: {decision.answer}"
            if decision.answer
            else "Open."
        )
        for decision in plan.decisions
    )
    return "\n\n".join(["# Decisions", *entries]) + "\n"
