"""Which `.relay.toml` holds for a project. Never the one on its own branch, which its agent could weaken."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from relay_cli import agents
from relay_cli.config import repo as repo_config
from relay_cli.config import workflows
from relay_cli.config.repo import FILE, RepoConfig
from relay_cli.errors import RelayError
from relay_cli.git import bases, remotes, worktrees
from relay_cli.git.repository import Repo, file_at, locate
from relay_cli.git.run import query
from relay_cli.projects.records import Project
from relay_cli.store import files
from relay_cli.store.locks import locked

UNCOMMITTED = f"{FILE} in the main checkout"
FIRST = "first-settings.toml"  # in a project's folder


class Settings(NamedTuple):
    config: RepoConfig
    source: str
    trunk: str  # a commit
    repo: Path
    branch: str  # the trunk's
    text: str

    @property
    def main(self) -> Path:
        return main_checkout(self.repo, self.branch)


def of(project: Project) -> Settings:
    branch = project.manifest.trunk
    trunk = bases.known_commit(project.repo, project.remotes.base, branch)
    found = read(project.repo, branch, trunk or project.manifest.start_sha)
    return found if found.source != UNCOMMITTED else found._replace(config=_without_new_waivers(project, found.config))


def _without_new_waivers(project: Project, config: RepoConfig) -> RepoConfig:
    """Leave out each doubt that was waived after the project began. Anyone can edit an uncommitted file."""
    first, proof = (at_start(project) or config).proof, config.proof
    not_secrets = [name for name in proof.not_secrets if name in first.not_secrets]
    explained = {name: reason for name, reason in proof.explained.items() if name in first.explained}
    kept = proof.model_copy(update={"not_secrets": not_secrets, "explained": explained})
    return config.model_copy(update={"proof": kept})


def at_start(project: Project) -> RepoConfig | None:
    """Return the settings that held when the project was made, if it has a copy of them."""
    text = files.read_text(project.dir / FIRST)
    return None if text is None else _parse(text, str(project.dir / FIRST))


def of_repository(folder: Path) -> Settings:
    """Return the settings of the repository that holds a folder, freshly fetched if that is possible."""
    repo = locate(folder)
    with locked(repo.lock):
        trunk = bases.trunk(repo.root, remotes.choose(repo.root).base, folder)
    return read(repo.root, trunk.branch, trunk.commit)


def as_last_fetched(repo: Repo) -> Settings:
    """Return the default branch's settings, without using the network."""
    remote = remotes.choose(repo.root).base
    trunk = bases.known_trunk(repo.root, remote, repo.root, "not fetched")
    return read(repo.root, trunk.branch, trunk.commit)


def workflows_at(folder: Path) -> list[dict[str, Any]]:
    """Return every workflow that can be used in a folder, as plain data."""
    is_in_repository = query(folder, "rev-parse", "--verify", "--quiet", "HEAD") is not None
    found = as_last_fetched(locate(folder)) if is_in_repository else None
    config = found.config if found else RepoConfig()
    sources = dict.fromkeys(workflows.BUILT_IN, "Relay") | dict.fromkeys(
        config.workflows, found.source if found else ""
    )
    return [
        {
            "name": name,
            "phases": [*config.find_workflow(name).phases],
            "source": source,
            "default": name == config.workflow,
        }
        for name, source in sources.items()
    ]


def read(repo: Path, branch: str, trunk: str) -> Settings:
    source = where = f"{FILE} on {branch}"
    text = _on_trunk(repo, trunk)
    if text is None:
        path = main_checkout(repo, branch) / FILE
        source, where, text = UNCOMMITTED, str(path), files.read_text(path)
    return Settings(_parse(text or "", where), source, trunk, repo, branch, text or "")


@lru_cache(maxsize=16)  # each gate asks several times, and a commit never changes
def _on_trunk(repo: Path, commit: str) -> str | None:
    return file_at(repo, commit, FILE)


@lru_cache(maxsize=16)
def _parse(text: str, where: str) -> RepoConfig:
    config = repo_config.parse(text, where)
    try:
        for name in filter(None, (each.agent for each in config.agents.values())):
            agents.get(name)
    except RelayError as error:
        raise RelayError(f"{where}: agents: {error.message}") from None
    return config


def main_checkout(repo: Path, trunk: str) -> Path:
    """Return where the user keeps files that git does not.

    A bare clone has only worktrees, and the trunk's stands in.
    """
    if (repo / ".git" / "index").exists():
        return repo
    return worktrees.on_branch(repo, trunk) or repo
