"""Someone else's pull request, and a review of it that the test drives by hand, as an agent would."""

import json
from pathlib import Path

LINES = [f"step_{number} = {number}\n" for number in range(1, 11)]
CODE = "".join(LINES)


def finding(line, body, **fields):
    return {"severity": "important", "path": "retry.py", "line": line, "body": body} | fields


def verdict(name, status, reason="The code shows it"):
    return {"id": name, "status": status, "reason": reason}


class Reviewing:
    def __init__(self, world, files=None, source=None, branch="retry", cwd=None):
        self.world, self.source, self.branch, self.cwd = world, source or world.origin, branch, cwd
        self.temporary = world.root / "tmp"
        self.temporary.mkdir(exist_ok=True)
        world.env["TMPDIR"] = str(self.temporary)
        self.push(files or {"retry.py": CODE})
        self.pull = world.origin.open_pull(f"{self.source.owner}:{branch}", title="Retry requests", by="mona")
        self.dir = world.relay_home / "reviews/github.com/acme/widgets" / str(self.pull.number)

    def push(self, files):
        return self.source.commit(self.branch, files)

    def force_push(self, files):
        """One new commit on main, in place of the branch's."""
        commit = self.source.commit("rewritten", files)
        self.source.set_branch(self.branch, commit)
        self.source.delete_branch("rewritten")
        return commit

    def prepare(self):
        self.brief = self.world.json("review", self.pull.url, "--no-launch", cwd=self.cwd)
        self.checkout = Path(self.brief["checkout"])
        return self.brief

    def write(self, *findings, verdicts=()):
        written = {"head": self.brief["head"], "verdicts": verdicts, "findings": findings}
        (self.dir / "round.json").write_text(json.dumps(written))

    def publish(self, code=0):
        done = self.world.relay("review", "publish", self.pull.url, cwd=self.cwd, code=code)
        return done.stdout + done.stderr

    def round(self, *findings, verdicts=(), code=0):
        self.prepare()
        self.write(*findings, verdicts=verdicts)
        return self.publish(code)

    def read(self, name):
        return (self.dir / name).read_text()

    @property
    def draft(self):
        (only,) = [review for review in self.pull.reviews if review.state == "PENDING"]
        return only

    def comments(self):
        """The draft's, each as its line and its first line of text."""
        return sorted((thread.line, thread.comments[0].body.splitlines()[0]) for thread in self.draft.threads)

    def delete_comment(self, thread):
        self.pull.threads.remove(thread)
        self.draft.threads.remove(thread)
