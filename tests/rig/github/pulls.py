"""A pull request, and what people and CI do to it."""

from tests.rig.github import bare
from tests.rig.github.records import (
    PASSING,
    Check,
    Comment,
    Protection,
    Refusal,
    Removal,
    Review,
    Run,
    Thread,
    atomic,
    checked,
    invalid,
    invalid_field,
)

REVIEWER = "reviewer"


class Pull:
    def __init__(self, repo, number, source, head, base, author, draft):
        self.hub, self.repo, self.source = repo.hub, repo, source
        self.id, self.number, self.url = self.hub.next_id(), number, f"{repo.url}/pull/{number}"
        self.head, self.base, self.author, self.draft = head, base, author, draft
        self.title = self.body = ""
        self.created = self.updated = self.hub.clock()
        self.closed = self.merge_sha = self.auto_merge = self.base_sha = self._head_sha = None
        self.comments, self.reviews, self.threads = [], [], []
        self.in_native_stack, self.removal = False, None
        self.computing = False  # while true, GitHub does not know yet whether it can be merged

    @property
    def label(self):
        return f"{self.source.owner}:{self.head}"

    @property
    def state(self):
        self.repo.notice_pushes()
        return "merged" if self.merge_sha else "open" if self.closed is None else "closed"

    @property
    def head_sha(self):
        self.repo.notice_pushes()
        return self._head_sha

    def files(self, commit=None):
        head = commit or self.head_sha
        return bare.changes(self.repo.path, self.base_sha, head)

    def _touch(self):
        self.updated = self.hub.clock()
        return self.updated

    # Its life

    def begin(self, base):
        """Take up the head and a base, as on opening, reopening or retargeting."""
        for other in self.repo.pulls:
            if (
                other is not self
                and other.closed is None
                and (other.source, other.head, other.base) == (self.source, self.head, base)
            ):
                raise invalid(f"A pull request already exists for {self.label}.")
        base_sha, head_sha = self.repo.branches[base], self.source.branches[self.head]
        if self.source is not self.repo:
            self.repo.git("fetch", self.source.path, f"refs/heads/{self.head}")
        common = bare.merge_base(self.repo.path, base_sha, head_sha)
        if common is None:
            raise invalid(f"The {self.head} branch has no history in common with {base}")
        if common == head_sha:
            raise invalid(f"No commits between {base} and {self.head}")
        self.repo.git("update-ref", f"refs/pull/{self.number}/head", head_sha)
        self.base, self.base_sha, self._head_sha = base, base_sha, head_sha

    def follow(self, bases, heads):
        """Catch up with the branches as they are now."""
        base, head = bases.get(self.base), heads.get(self.head)
        if self.closed is not None or (base, head) == (self.base_sha, self._head_sha):
            return
        if base is None or head is None:
            self._end()
            return
        pushed = head != self._head_sha
        if pushed:
            fetch = ("fetch", self.source.path, f"+refs/heads/{self.head}:refs/pull/{self.number}/head")
            if self.repo.git(*fetch, check=False) is None:  # the push's own hook was moving that ref just then
                self.repo.git(*fetch)
            self._head_sha = head
            self._touch()
            self.dequeue()
        if bare.merge_base(self.repo.path, base, head) == head:
            # A base that comes to hold the head counts as a merge; a head reset into the base closes it.
            self.merge_sha = None if pushed and base == self.base_sha else base
            self._end()
        else:
            self.base_sha = base

    def _end(self):
        self.closed, self.auto_merge = self._touch(), None
        self.dequeue()
        self.source.list_open_pulls()

    def set_title(self, title):
        if not title.strip():
            raise invalid_field("title", "missing_field")
        if len(title) > 256:
            raise invalid("title is too long (maximum is 256 characters)")
        self.title = title

    @atomic
    def edit(self, title=None, body=None, base=None, draft=None):
        body = checked(self.body if body is None else body, may_be_blank=True)
        if base not in (None, self.base):
            if self.state != "open":
                raise invalid("Cannot change the base branch of a closed pull request.")
            if base not in self.repo.branches:
                raise invalid(f"Proposed base branch '{base}' was not found")
            self.begin(base)
        self.set_title(self.title if title is None else title)
        self.body, self.draft = body, self.draft if draft is None else draft
        self._touch()

    @atomic
    def close(self):
        if self.state == "open":
            self._end()

    @atomic
    def reopen(self):
        if self.state == "open":
            return
        if self.merge_sha:
            raise invalid("state cannot be changed. The pull request has been merged.")
        for repo, branch in ((self.repo, self.base), (self.source, self.head)):
            if branch not in repo.branches:
                raise invalid(f"state cannot be changed. The {branch} branch has been deleted.")
        if bare.merge_base(self.source.path, self._head_sha, self.source.branches[self.head]) != self._head_sha:
            raise invalid(f"state cannot be changed. The {self.head} branch was force-pushed or recreated.")
        self.begin(self.base)
        self.closed = None
        self._touch()
        self.source.list_open_pulls()

    # Merging

    @property
    def rules(self):
        return self.repo.protections.get(self.base, Protection())

    @property
    def mergeable(self):
        if self.state != "open" or self.computing:
            return "UNKNOWN"
        return "CONFLICTING" if bare.conflicts(self.repo.path, self.base_sha, self._head_sha) else "MERGEABLE"

    @property
    def opinions(self):
        """Each person's last approval or request for changes. A later plain comment changes neither."""
        last = {r.author: r for r in self.reviews if r.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")}
        return [review for review in last.values() if review.state != "DISMISSED"]

    @property
    def review_decision(self):
        if not self.rules.reviews:
            return None
        states = [review.state for review in self.opinions if self.repo.can_write(review.author)]
        if "CHANGES_REQUESTED" in states:
            return "CHANGES_REQUESTED"
        return "APPROVED" if len(states) >= self.rules.reviews else "REVIEW_REQUIRED"

    @property
    def merge_state(self):
        if self.mergeable != "MERGEABLE":
            return "UNKNOWN" if self.mergeable == "UNKNOWN" else "DIRTY"
        if self.rules.up_to_date and bare.merge_base(self.repo.path, self.base_sha, self._head_sha) != self.base_sha:
            return "BEHIND"
        results = {check.name: check.result for check in self.checks}
        if (
            self.review_decision not in (None, "APPROVED")
            or self.rules.signed_commits
            or any(results.get(name) not in PASSING for name in self.rules.checks)
            or (self.rules.resolved_threads and not all(thread.resolved for thread in self.threads))
        ):
            return "BLOCKED"
        if self.draft:
            return "DRAFT"
        return "CLEAN" if all(result in PASSING for result in results.values()) else "UNSTABLE"

    def _require_ready(self):
        if self.merge_state not in ("CLEAN", "UNSTABLE"):
            raise Refusal(405, f"Pull Request is not mergeable ({self.merge_state})")

    @atomic
    def merge(self, method="merge", delete_branch=False, children="retarget", bypass=False):
        """Merge by `merge`, `squash` or `rebase`; with `bypass`, as an admin who ignores the rules.

        Deleting the branch makes GitHub `retarget` or `close` the pull requests that are based on it.
        """
        if not bypass:
            self._require_ready()
            if self.rules.queue:
                raise Refusal(405, "Changes must be made through the merge queue")
        subject = f"Merge pull request #{self.number} from {self.source.owner}/{self.head}"
        message = f"{self.title} (#{self.number})" if method == "squash" else f"{subject}\n\n{self.title}"
        sha = self.state == "open" and bare.merge(self.repo.path, self.base_sha, self._head_sha, method, message)
        if not sha:
            raise Refusal(405, "Pull Request is not mergeable")
        self.merge_sha = sha
        self._end()
        self.repo.set_branch(self.base, sha)
        if delete_branch:
            if {"retarget": True, "close": False}[children]:
                for child in self.source.pulls:
                    if child.base == self.head and child.closed is None:
                        child.edit(base=self.base)
            self.source.delete_branch(self.head)
        return sha

    @atomic
    def update_branch(self, method="merge"):
        """The "Update branch" button, by `merge` or `rebase`."""
        head = self.head_sha
        onto, moved = (head, self.base_sha) if method == "merge" else (self.base_sha, head)
        self.source.git("fetch", self.repo.path, f"refs/heads/{self.base}")
        sha = bare.merge(self.source.path, onto, moved, method, f"Merge branch '{self.base}' into {self.head}")
        if sha is None:
            raise invalid("merge conflict between base and head")
        self.source.set_branch(self.head, sha)
        return sha

    @atomic
    def enqueue(self):
        self._require_ready()
        if not self.rules.queue:
            raise invalid(f"{self.base} has no merge queue")
        self.repo.queue.append(self)
        self.removal = None

    @atomic
    def eject(self, failures=(), reason="failed_checks"):
        """The merge queue drops it. `failures` gives the log of each check that failed on the queue's commit."""
        self.repo.queue.remove(self)
        commit = bare.merge(self.repo.path, self.base_sha, self.head_sha, "merge", "Queued") if failures else None
        for name, log in dict(failures).items():
            self.repo.checks.append(Check(self.hub.next_id(), name, commit, "FAILURE", self.hub.clock(), log))
        self.removal = Removal(self.hub.next_id(), self.head_sha, commit, reason, self._touch())

    @atomic
    def dequeue(self):
        if self in self.repo.queue:
            self.repo.queue.remove(self)

    def enable_auto_merge(self):
        """This only shows as enabled. The test says when the merge happens."""
        self.auto_merge = self._touch()

    # Talk. An edit or a resolved thread leaves `updated` alone, since GitHub promises no more.

    @atomic
    def comment(self, body, by=REVIEWER):
        self.comments.append(Comment(self.hub.next_id(), by, checked(body), self._touch()))
        return self.comments[-1]

    @atomic
    def edit_comment(self, comment, body):
        """Edit a comment, an inline comment or a review's body."""
        comment.body, comment.edited = checked(body), self.hub.clock()

    @atomic
    def review(self, state="COMMENTED", body="", comments=(), by=REVIEWER, commit=None):
        """`comments` are as in the REST API: `path`, `line`, `body`, and maybe `side`, `start_line`, `start_side`."""
        self._require_no_draft(by)
        if by == self.author and state in ("APPROVED", "CHANGES_REQUESTED"):
            raise _unprocessable("Can not approve or request changes on your own pull request")
        if commit and self.repo.git("cat-file", "-t", commit, check=False) != "commit":
            raise _unprocessable("The commitOID is not part of the pull request")
        review = self._new_review(state, checked(body, may_be_blank=True), by, commit or self.head_sha)
        review.threads = [self._new_thread(review, **comment) for comment in comments]
        self.reviews.append(review)
        self.threads += review.threads
        if state != "PENDING":
            self._touch()
        return review

    def approve(self, body="", **options):
        return self.review("APPROVED", body, **options)

    def request_changes(self, body, **options):
        return self.review("CHANGES_REQUESTED", body, **options)

    def comment_on(self, path, line, body, by=REVIEWER, **anchor):
        """Begin a thread."""
        return self.review(comments=[{"path": path, "line": line, "body": body, **anchor}], by=by).threads[0]

    @atomic
    def reply(self, thread, body, by=REVIEWER, draft=None):
        """GitHub wraps a reply in a review of its own, with no body, unless it is added to a pending one."""
        if draft:
            thread.comments.append(Comment(self.hub.next_id(), by, checked(body), self.hub.clock(), review=draft))
            return thread.comments[-1]
        self._require_no_draft(by)
        review = self._new_review("COMMENTED", "", by, self.head_sha)
        thread.comments.append(Comment(self.hub.next_id(), by, checked(body), self._touch(), review=review))
        self.reviews.append(review)
        return thread.comments[-1]

    def resolve(self, thread, resolved=True):
        thread.resolved = resolved

    @atomic
    def submit(self, review, state="COMMENTED"):
        review.state, review.submitted = state, self._touch()

    @atomic
    def discard(self, review):
        if review.state != "PENDING":
            raise _unprocessable("Can not delete a non-pending pull request review")
        self.reviews.remove(review)
        self.threads = [thread for thread in self.threads if thread not in review.threads]
        for thread in self.threads:
            thread.comments[:] = [comment for comment in thread.comments if comment.review is not review]

    def is_outdated(self, thread):
        """Whether the line no longer reads as it did. GitHub also follows a line that has only moved."""
        then, now = (bare.line_at(self.repo.path, c, thread.path, thread.line) for c in (thread.commit, self.head_sha))
        return thread.side == "RIGHT" and then != now

    def visible_reviews(self):
        return [review for review in self.reviews if self._is_visible(review)]

    def visible_threads(self):
        return [thread for thread in self.threads if self._is_visible(thread.comments[0].review)]

    def inline_comments(self, review):
        return [(thread, comment) for thread in self.threads for comment in thread.comments if comment.review is review]

    def _is_visible(self, review):
        return review.state != "PENDING" or review.author == self.hub.login

    def _require_no_draft(self, login):
        if any(review.state == "PENDING" and review.author == login for review in self.reviews):
            raise _unprocessable("User can only have one pending review per pull request")

    def _new_review(self, state, body, by, commit):
        now = self.hub.clock()
        submitted = None if state == "PENDING" else now
        return Review(self.hub.next_id(), by, body, now, state=state, commit=commit, submitted=submitted)

    def _new_thread(self, review, path, body, line=None, side="RIGHT", start_line=None, start_side=None):
        file = self.files(review.commit).get(path)
        if file is None:
            raise _unprocessable("Path could not be resolved")
        hunk = next((hunk for hunk in file.hunks if line in hunk.get(side, ())), None)
        if hunk is None:
            raise _unprocessable("Line could not be resolved")
        if start_line is not None:
            start_side = start_side or side
            if start_line not in hunk.get(start_side, ()):
                raise _unprocessable("Pull request review thread start line must be part of the same hunk as the line")
            if start_side == side and start_line >= line:
                raise _unprocessable("Pull request review thread start line must precede the end line")
        first = Comment(self.hub.next_id(), review.author, checked(body), review.created, review=review)
        return Thread(self.hub.next_id(), review.commit, path, line, side, start_line, start_side, [first])

    # CI

    @property
    def checks(self):
        """Every run on the present head, oldest first."""
        head = self.head_sha
        return [check for check in self.repo.checks if check.sha == head]

    @atomic
    def check(self, name, result="SUCCESS", log="", workflow="CI", **of_an_app):
        """Report a check run on the present head. None starts one, and the next result finishes it."""
        run = next((c for c in self.checks if (c.name, c.workflow, c.result) == (name, workflow, None)), None)
        if run is None:
            run = Check(self.hub.next_id(), name, self.head_sha, None, self.hub.clock(), workflow=workflow, **of_an_app)
            self.repo.checks.append(run)
        run.result, run.log = result, log
        return run

    @atomic
    def jobless_run(self, workflow="CI", status="COMPLETED", conclusion=None):
        """A workflow that is queued, awaits approval or could not start. The rollup does not show it."""
        run = Run(self.hub.next_id(), self.head_sha, workflow, self.hub.clock(), [], status, conclusion)
        self.repo.jobless_runs.append(run)

    @atomic
    def status(self, context, state="SUCCESS", description=None):
        """Set a commit status on the present head, in place of the last one of that name."""
        result = None if state == "PENDING" else state
        new = Check(self.hub.next_id(), context, self.head_sha, result, self.hub.clock(), workflow="", is_status=True)
        new.summary = description
        older = [check for check in self.checks if check.is_status and check.name == context]
        self.repo.checks = [check for check in self.repo.checks if check not in older] + [new]
        return new


def _unprocessable(message):
    return Refusal(422, "Unprocessable Entity", [message])
