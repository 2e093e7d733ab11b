"""Each forge behind the same few acts of people and CI, for the contract suite.

Each has a repository in which `branch` changes line 1 of a file, `alice` may write, and `mallory` may not.
"""

import json
from itertools import count

from relay_cli.forges.model import Destination, Repository
from tests.rig.gitlab import PROJECT

_BRANCHES = count(1)


class Hosted:
    def __init__(self, repository, faults):
        self.repository, self.target, self.faults = repository, Destination(repository, repository), faults
        self.branch, self.file = f"relay/retry{(number := next(_BRANCHES))}", f"retry{number}.py"


def name_in_settings(machine, monkeypatch, kind, url, token):
    setting = {"kind": kind, "url": url, "token_variable": "FORGE_TOKEN"}
    (machine.home / "config.json").write_text(json.dumps({"forges": {"127.0.0.1": setting}}))
    monkeypatch.setenv("FORGE_TOKEN", token)


class OnGitHub(Hosted):
    token_variable, page_size = "GH_TOKEN", 100

    def __init__(self, hub):
        super().__init__(Repository("github.com", "acme", "widgets"), hub.faults)
        self.repo = hub.create_repo("acme/widgets")
        self.repo.commit("main", {"README.md": "Widgets\n"})
        self.repo.commit("other", {"other": "x\n"})
        self.repo.commit(self.branch, {self.file: "retry\n"})
        self.repo.grant("alice", "write")
        self.repo.grant("mallory", "read")

    def _pull(self, number):
        return next(pull for pull in self.repo.pulls if pull.number == number)

    def count_pulls(self):
        return len(self.repo.pulls)

    def add_issue(self, title, body):
        return self.repo.add_issue(title, body).number

    def comment(self, number, body, by):
        self._pull(number).comment(body, by=by)

    def comment_on_line(self, number, body):
        self._pull(number).comment_on(self.file, 1, body, by="alice")

    def approve(self, number):
        self._pull(number).approve(by="alice")

    def report(self, pull, name, passed):
        self._pull(pull.number).status(name, "SUCCESS" if passed else "FAILURE")

    def conflict(self):
        self.repo.commit("main", {self.file: "other\n"})

    def squash(self, number):
        self._pull(number).merge("squash", delete_branch=True)


class OnGitea(Hosted):
    token_variable, page_size = "FORGE_TOKEN", 3

    def __init__(self, repo, front):
        super().__init__(Repository("127.0.0.1", "acme", repo.name), front.faults)
        self.repo = repo
        repo.add_file(self.file, "retry\n", branch="main", new_branch=self.branch)

    def count_pulls(self):
        pulls = (pull for page in count(1) for pull in self.repo.call("GET", f"/pulls?state=all&page={page}") or [None])
        return sum(pull["head"]["label"] == self.branch for pull in iter(pulls.__next__, None))

    def add_issue(self, title, body):
        return self.repo.call("POST", "/issues", title=title, body=body)["number"]

    def comment(self, number, body, by):
        self.repo.call("POST", f"/issues/{number}/comments", body=body, by=by)

    def comment_on_line(self, number, body):
        comments = [{"path": self.file, "new_position": 1, "body": body}]
        self.repo.call("POST", f"/pulls/{number}/reviews", event="COMMENT", comments=comments, by="alice")

    def approve(self, number):
        self.repo.call("POST", f"/pulls/{number}/reviews", event="APPROVED", by="alice")

    def report(self, pull, name, passed):
        self.repo.call("POST", f"/statuses/{pull.head_sha}", context=name, state="success" if passed else "failure")

    def conflict(self):
        self.repo.add_file(self.file, "other\n", branch="main")

    def squash(self, number):
        self.repo.merge(number, delete_branch_after_merge=True)


class OnGitLab(Hosted):
    token_variable, page_size = "FORGE_TOKEN", 100

    def __init__(self, lab):
        super().__init__(Repository("127.0.0.1", *PROJECT.rsplit("/", 1)), lab.faults)
        self.lab, self.add_issue, self.comment = lab, lab.add_issue, lab.comment
        self.approve, self.squash = lab.approve, lab.squash
        for branch, name in (("main", "README.md"), ("other", "other"), (self.branch, self.file)):
            lab.commit(branch, {name: "retry\n"})

    def count_pulls(self):
        return len(self.lab.pulls)

    def comment_on_line(self, number, body):
        self.lab.comment(number, body, path=self.file, line=1)

    def report(self, pull, name, passed):
        self.lab.run_job(pull.head_sha, name, "success" if passed else "failed")

    def conflict(self):
        self.lab.commit("main", {self.file: "other\n"})
