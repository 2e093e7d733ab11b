"""Have a fresh agent, which never sees the change, write tests of the requirements."""

import re
import shutil
import tempfile
from pathlib import Path

from pydantic import Field

from relay_cli import agents
from relay_cli.agents import setup, skills
from relay_cli.agents.protocol import AgentAdapter
from relay_cli.config.models import Record
from relay_cli.errors import RelayError
from relay_cli.evidence import proving, rounds
from relay_cli.evidence.rounds import Rework
from relay_cli.git import repository, worktrees
from relay_cli.git.changes import Change
from relay_cli.git.run import git
from relay_cli.markdown import code, text
from relay_cli.projects import questions, settings, workspace
from relay_cli.projects.records import Project, State
from relay_cli.proof.experiments import challenge
from relay_cli.proof.names import is_written
from relay_cli.proof.roles import Roles
from relay_cli.store import files, records
from relay_cli.text import Progress, counted, listed
from relay_cli.workflow import agent_runs
from relay_cli.workflow.phase import Phase

QUESTIONS = "challenge-questions.json"


class ChallengeTests(Record):
    """`challenge.json`: the tests, and what has become of each."""

    requirements: str
    agent: str
    files: list[str]  # kept under `challenge/`, by their paths in the repository
    questions: dict[str, str] = Field(default_factory=dict)  # by test: what to ask a person if it fails
    results: dict[str, str] = Field(default_factory=dict)
    caught: dict[str, list[int]] = Field(default_factory=dict)  # by test: the round in which it first failed
    asked: dict[str, int] = Field(default_factory=dict)  # by test: the round in which the person was asked


class Challenge(Phase):
    sees_mail = False
    settles = "challenge"

    def notes(self, project: Project, state: State, agent: AgentAdapter) -> list[str]:
        fresh = "The skill is for a fresh agent that has not seen the change. Write nothing: Finish starts that agent."
        return [f"{fresh} {agent.long_commands}"]

    def finish_advice(self) -> str:
        return f"relay phase run {self.name}"

    def work_by_itself(self, project: Project, report: Progress) -> bool:
        """Relay runs the challenger itself, outside the worktree. The tests are written once for each requirement."""
        written = _read(project)
        if written is None or project.has_new_requirements(written.requirements):
            records.write(project.dir / "challenge.json", _have_tests_written(project, self.name, report))
        return True

    def gate(self, project: Project, report: Progress) -> None:
        if (written := _read(project)) is None:
            raise RelayError("no fresh agent has written its tests yet", self.finish_advice())
        request = proving.request(project, workspace.committed_change(project), report)
        tests = {path: (project.dir / "challenge" / path).read_bytes() for path in written.files}
        shutil.rmtree(logs := project.dir / "checks" / "challenge", ignore_errors=True)
        challenged = challenge.run(request, tests, logs)
        written.results = challenged.results
        failing = [name for name, result in written.results.items() if result == "failed"]
        problems = [line for name in failing if (line := self._deal_with(project, written, name))]
        kept = challenged.own_tests
        fixed = (name for name in written.caught if written.results.get(name) == "passed")
        problems += [f"{name} caught a fault, so add it to the tests" for name in fixed if not is_written(name, kept)]
        records.write(project.dir / "challenge.json", written)
        questions.stop_if_waiting(project)
        if problems:
            where = f"The tests are in {project.dir / 'challenge'}, and what they printed in {logs}."
            advice = "Fix the code and keep each test that caught something. If a test is wrong, change nothing."
            lines = "\n".join(f"- {problem}" for problem in problems)
            message = f"tests written without sight of the change found:\n{lines}\n{where} {advice}"
            raise Rework(message, "relay phase reopen implement", counts_itself=bool(failing))

    def section(self, project: Project, state: State, present: Change) -> list[str]:
        if (written := _read(project)) is None:
            return []
        results = list(written.results.values())
        parts = [
            f"**Challenge:** {agents.get(written.agent).title} wrote tests without seeing the change. "
            f"{results.count('passed')} passed, and {results.count('wrong guess')} guessed an interface wrongly."
        ]
        for name in written.caught:
            is_failing = written.results.get(name) == "failed"
            end = (
                f"still fails. A person was asked: {text(_question(written, name))}"
                if is_failing
                else "caught a fault."
            )
            parts.append(f"{code(name)} {end}")
        return parts

    def _deal_with(self, project: Project, written: ChallengeTests, name: str) -> str | None:
        """Send a failure to implement, then to the person, then back with their answer. After that it stands."""
        this_round = project.state().of("implement").starts
        written.caught.setdefault(name, [this_round])
        if rounds.count(project, "challenge", [name]) and name not in written.asked:
            written.asked[name] = this_round
            questions.ask(project, _question(written, name), "challenge")
        return f"{name} fails" if written.asked.get(name, this_round) == this_round else None


def _read(project: Project) -> ChallengeTests | None:
    return records.read(project.dir / "challenge.json", ChallengeTests)


def _question(written: ChallengeTests, name: str) -> str:
    own = (question for test, question in written.questions.items() if re.search(rf"\b{re.escape(test)}(\[|$)", name))
    return next(own, f"The test {name} fails, and the author disagrees with it. Should the change make it pass?")


def _have_tests_written(project: Project, job: str, report: Progress) -> ChallengeTests:
    found, base = settings.of(project), workspace.change(project).base
    agent = agent_runs.agent_for(project, job)
    for line in setup.ensure(agent):
        report(line)
    prompt = [
        f"Phase: {job} of Relay project {project.slug}. Nobody is watching.",
        "This folder is the repository before the change.",
        f"Requirements:\n{project.text('requirements.md') or project.task()}",
        f"The public interface:\n{_interface(project.text('plan.md'))}",
        f"The skill, to follow now:\n\n{files.read_text(skills.path(agent, job))}",
    ]
    with tempfile.TemporaryDirectory(prefix="relay-challenge-", ignore_cleanup_errors=True) as holder:
        folder = Path(holder).resolve() / "base"
        git(holder, "init", "--quiet", "base")  # a worktree would share the change's commits
        any_commit = "--upload-pack=git -c uploadpack.allowAnySHA1InWant=true upload-pack"
        git(folder, "fetch", "--quiet", "--depth=1", "--no-tags", any_commit, str(project.repo), base)
        git(folder, "checkout", "--quiet", "--detach", base)
        agent_runs.run_agent(project, agent, job, "\n\n".join(prompt), report, folder=folder)
        touched = {
            *worktrees.uncommitted(folder),
            *repository.split_paths(git(folder, "diff", "--name-only", "-z", base)),
        }
        roles, taken = Roles(found.config.proof.tests), git(project.worktree, "ls-files", "-z").split("\0")
        new = sorted(
            path for path in touched if roles.holds_tests(path) and path not in taken and (folder / path).is_file()
        )
        if not new:
            raise RelayError(
                f"{agent.title} wrote no new test file: {listed(sorted(touched)) or 'it changed nothing'}",
                f"relay phase run {job}",
            )
        for path in new:
            files.write_text(project.dir / "challenge" / path, files.read_text(folder / path) or "")
        asked = {str(test): str(words) for test, words in (records.read_json(folder / QUESTIONS) or {}).items()}
    report(f"{job}: {counted(len(new), 'test file')}")
    return ChallengeTests(requirements=project.requirements(), agent=agent.name, files=new, questions=asked)


def _interface(plan: str) -> str:
    """The plan's section on the interface, and nothing else of it."""
    heading = re.search(r"(?ims)^(#+) [^\n]*interface[^\n]*\n(.*?)(?=^\1(?!#) |^# |\Z)", plan)
    item = re.search(r"(?ims)^(?:[-*] )?\*\*[^\n*]*(interface)[^\n*]*\*\*:?(.*?)(?=^(?:[-*] )?\*\*|^#|\Z)", plan)
    return (found[2].strip() if (found := heading or item) else "") or "The plan names none, so use what exists."


PHASE = Challenge("challenge")
