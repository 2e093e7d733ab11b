"""A repository: its branches, people, rules, issues and pull requests."""

from pathlib import Path

from tests.rig.github import bare
from tests.rig.github.pulls import Pull
from tests.rig.github.records import PASSING, Issue, Protection, Refusal, Run, atomic, checked, invalid, invalid_field


class Repo:
    def __init__(self, hub, full_name, default_branch="main", parent=None):
        self.hub, self.full_name, self.default_branch, self.parent = hub, full_name, default_branch, parent
        self.owner, self.name = full_name.split("/")
        self.id = hub.next_id()
        self.url = f"https://{hub.host}/{full_name}"
        self.path = hub.root / f"{full_name}.git"
        self.pulls, self.issues, self.checks, self.queue = [], [], [], []
        self.protections, self.jobless_runs = {}, []
        self.supports_drafts = True
        self._people, self._branches = {}, {}
        bare.create(self.path, default_branch)
        if parent:
            self.git("fetch", parent.path, "refs/heads/*:refs/heads/*")

    def git(self, *args, **options):
        return bare.git(self.path, *args, **options)

    # People

    def grant(self, login, permission, association=None):
        """Make someone `admin`, `write`, `read` or `none`. Until then a person may write, and an app has nothing."""
        usual = "COLLABORATOR" if permission in ("admin", "write") else "NONE"
        self._people[login] = permission, association or usual

    def access(self, login):
        """A login's permission and author association."""
        if login in self._people:
            return self._people[login]
        if login is None or login.endswith("[bot]"):
            return "none", "NONE"
        return ("admin", "OWNER") if login == self.owner else ("write", "COLLABORATOR")

    def can_write(self, login):
        return self.access(login)[0] in ("admin", "write")

    # Branches

    @property
    def branches(self):
        """Each branch's commit."""
        self.notice_pushes()
        return self._branches

    @atomic
    def notice_pushes(self):
        if self.hub.is_first_look(self):
            self._reread()

    def _reread(self):
        self._branches = bare.branches(self.path)
        for pull in self.pulls:
            pull.follow(self._branches, self._branches if pull.source is self else pull.source.branches)

    @atomic
    def set_branch(self, branch, sha):
        self.git("update-ref", f"refs/heads/{branch}", sha)
        self._reread()
        if self.parent:
            self.parent.notice_pushes()

    @atomic
    def delete_branch(self, branch):
        """This closes the open pull requests from and into it."""
        self.git("update-ref", "-d", f"refs/heads/{branch}")
        self._reread()

    @atomic
    def commit(self, branch, files, message="Change files", start=None):
        """Commit as someone else: a path maps to its text, or to None to remove it. A new branch begins at `start`."""
        parent = self.branches.get(branch) or self.branches.get(start or self.default_branch)
        if parent is None:
            empty = self.git("hash-object", "-t", "tree", "-w", "/dev/null")
            parent = self.git("commit-tree", empty, "-m", "Initial commit")
        with bare.checkout(self.path, parent) as folder:
            for name, text in files.items():
                file = Path(folder, name)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.unlink() if text is None else file.write_text(text)
            bare.git(folder, "add", "--all")
            bare.git(folder, "commit", "--allow-empty", "-m", message)
            sha = bare.git(folder, "rev-parse", "HEAD")
        self.set_branch(branch, sha)
        return sha

    @atomic
    def protect(self, branch="main", **rules):
        """Require pull requests for a branch, under the rules of `Protection`."""
        self.protections[branch] = Protection(**rules)
        (self.path / "protected-refs").write_text("".join(f"refs/heads/{name}\n" for name in self.protections))

    def list_open_pulls(self):
        """Tell the hook which pull requests, here or in the parent, follow this repository's branches."""
        pulls = self.pulls + (self.parent.pulls if self.parent else [])
        lines = [f"{p.head} {p.number} {p.repo.path}\n" for p in pulls if p.source is self and p.closed is None]
        (self.path / "open-pulls").write_text("".join(lines))

    # Issues and pull requests

    def _next_number(self):
        return len(self.pulls) + len(self.issues) + 1

    @atomic
    def add_issue(self, title, body=""):
        number = self._next_number()
        self.issues.append(Issue(number, title, body, f"{self.url}/issues/{number}", repo=self))
        return self.issues[-1]

    @atomic
    def open_pull(self, head, base=None, title="A change", body="", draft=False, by=None, head_repo=None):
        """Open one from `branch` or `owner:branch`, as the token's user unless `by` names another."""
        base = self.default_branch if base is None else base
        owner, _, branch = head.rpartition(":")
        network = [self, *(repo for repo in self.hub.repos.values() if repo.parent is self)]
        network = [repo for repo in network if head_repo in (None, repo.full_name, repo.name)]
        source = next((repo for repo in network if repo.owner.lower() == (owner or self.owner).lower()), None)
        if base not in self.branches:
            raise invalid_field("base")
        if source is None or branch not in source.branches:
            raise invalid_field("head")
        if draft and not self.supports_drafts:
            raise invalid("Draft pull requests are not supported in this repository.")
        pull = Pull(self, self._next_number(), source, branch, base, by or self.hub.login, draft)
        pull.set_title(title)
        pull.body = checked(body, may_be_blank=True)
        pull.begin(base)
        self.pulls.append(pull)
        source.list_open_pulls()
        return pull

    @atomic
    def run_queue(self, method="squash"):
        """Merge what waits in the merge queue, in order. One that conflicts drops out."""
        for pull in list(self.queue):
            self.queue.remove(pull)
            if pull.mergeable != "CONFLICTING":
                pull.merge(method, bypass=True)

    def runs(self, sha):
        """The workflows' runs on a commit: those with no job, and one for the jobs of each workflow."""
        runs = {}
        for job in self.checks:
            if job.sha == sha and not job.is_status and job.app == "github-actions":
                run = runs.setdefault(job.workflow, Run(job.id, sha, job.workflow, job.started))
                run.jobs = [other for other in run.jobs if other.name != job.name] + [job]
        for run in runs.values():
            results = {job.result for job in run.jobs}
            run.status = "IN_PROGRESS" if None in results else "COMPLETED"
            run.conclusion = None if None in results else "SUCCESS" if results <= set(PASSING) else "FAILURE"
        return [*(run for run in self.jobless_runs if run.sha == sha and run.workflow not in runs), *runs.values()]

    def require_write(self, login):
        if not self.can_write(login):
            raise Refusal(403, "Must have push access to the repository.")
