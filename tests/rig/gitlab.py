"""A stand-in for GitLab, from its REST API's documents and source: one project, over a real bare repository.

It has not been compared with GitLab itself. `test_gitlab.py` has the real `glab` use it.
"""

import email
import json
import re
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlsplit

from tests.rig.front import Front
from tests.rig.github import bare

PROJECT = "acme/tools/widgets"
USERS = {"me": 1, "alice": 2, "mallory": 3, "bob": 4, "scanner": 5}  # the last is a service account
ROLES = {1: 30, 2: 40, 3: 20, 4: 30, 5: 30}  # developer, maintainer, reporter
_PULL = r"/merge_requests/(\d+)"


class Refusal(Exception):
    pass


def _now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _user(name):
    return {"id": USERS[name], "username": name, "name": name.title(), "state": "active"}


class GitLab(Front):
    token = "dummy-gitlab-token"

    def __init__(self, root):
        super().__init__(self._answer)
        self.path, self.web_url = Path(root, f"{PROJECT}.git"), f"{self.url}/{PROJECT}"
        bare.create(self.path, "main")
        self.pulls, self.issues, self.jobs, self._ids = {}, {}, {}, count(100)
        self.discussions, self.approvers, self.issue_notes = {}, {}, {}  # by number
        self.rules = []  # for approval; each is the people of whom one must approve
        self.blocked_by = None  # a `detailed_merge_status`
        self.head_pipeline = {}  # what differs from the pipeline of the head's jobs
        self.merges = {}  # the parents of each commit that a pipeline tried a merge on

    # People and CI

    def commit(self, branch, files):
        tips = bare.branches(self.path)
        if not tips:
            tips["main"] = bare.git(self.path, "commit-tree", "-m", "Begin", bare.git(self.path, "write-tree"))
        with bare.checkout(self.path, tips.get(branch, tips["main"])) as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text)
            bare.git(folder, "add", "--all")
            bare.git(folder, "commit", "-m", "Change files")
            bare.git(folder, "update-ref", f"refs/heads/{branch}", "HEAD")

    def add_issue(self, title, description):
        number = len(self.issues) + 1
        self.issues[number] = self._new(number, "issues") | {
            "title": title,
            "description": description,
            "issue_type": "issue",
        }
        self.issue_notes[number] = [self._note("changed the description", "me", system=True)]
        return number

    def comment_on_issue(self, number, body, by="alice"):
        self.issue_notes[number].append(self._note(body, by))

    def comment(self, number, body, by="alice", path=None, line=None, system=False):
        note = self._note(self._run_commands(number, body), by, system)
        if path:
            position = {"position_type": "text", "old_path": path, "new_path": path, "old_line": None, "new_line": line}
            note |= {"type": "DiffNote", "position": position, "resolvable": True, "resolved": False}
        self.discussions[number].append({"id": f"{note['id']:040x}", "individual_note": not path, "notes": [note]})
        self.pulls[number]["updated_at"] = _now()
        return note

    def approve(self, number, by="alice"):
        self.approvers[number].append({"user": _user(by)})
        self.comment(number, "approved this merge request", by, system=True)

    def request_changes(self, number, by):
        """On the free tier, this shows nowhere but among the reviewers."""
        self.pulls[number]["reviewers"] = [_user(by)]
        self.comment(number, "requested changes", by, system=True)

    def run_job(self, sha, name, status, log="", allow_failure=False, **more):
        """With `downstream_pipeline`, it is a trigger job."""
        number = next(self._ids)
        self.jobs = {key: job for key, job in self.jobs.items() if (job["sha"], job["name"]) != (sha, name)}
        self.jobs[number] = {"id": number, "name": name, "status": status, "allow_failure": allow_failure, "sha": sha}
        self.jobs[number] |= {"web_url": f"{self.web_url}/-/jobs/{number}", "log": log, **more}
        return self.jobs[number]

    def squash(self, number):
        """Merge, and delete the branch. GitLab then retargets the merge requests that were based on it."""
        pull = self._shown(number)
        base, head = pull["target_branch"], pull["source_branch"]
        commit = bare.merge(self.path, bare.branches(self.path)[base], pull["sha"], "squash", pull["title"])
        bare.git(self.path, "update-ref", f"refs/heads/{base}", commit)
        bare.git(self.path, "update-ref", "-d", f"refs/heads/{head}")
        self.pulls[number] |= {"state": "merged", "squash_commit_sha": commit, "updated_at": _now()}
        for other in self.pulls.values():
            if (other["state"], other["target_branch"]) == ("opened", head):
                other["target_branch"] = base

    def _new(self, number, kind):
        times = {"created_at": _now(), "updated_at": _now(), "closed_at": None}
        ids = {"id": next(self._ids), "iid": number, "project_id": 7, "web_url": f"{self.web_url}/-/{kind}/{number}"}
        short = f"{'#' if kind == 'issues' else '!'}{number}"
        ids["references"] = {"short": short, "relative": short, "full": PROJECT + short}
        return ids | times | {"state": "opened", "author": _user("me"), "labels": [], "assignees": []}

    def _note(self, body, by, system=False):
        note = {"id": next(self._ids), "type": None, "body": body, "author": _user(by), "system": system}
        return note | dict.fromkeys(("created_at", "updated_at"), _now()) | {"resolvable": False}

    def _run_commands(self, number, text):
        """A quick action takes effect, and is taken out of the text."""
        for command in re.findall(r"^/(merge|close)$", text, re.MULTILINE):
            self.squash(number) if command == "merge" else self.pulls[number].update(state="closed")
        return re.sub(r"^/(merge|close)$\n?", "", text, flags=re.MULTILINE).rstrip()

    # The API

    def _answer(self, method, target, headers, body):
        if self.token not in (headers.get("PRIVATE-TOKEN"), headers.get("Authorization", "").removeprefix("Bearer ")):
            return 401, {}, b'{"message": "401 Unauthorized"}'
        url = urlsplit(target)
        if (kind := headers.get("Content-Type", "")).startswith("multipart/"):
            parts = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body).get_payload()
            given = {part.get_param("name", header="content-disposition"): part.get_filename() for part in parts}
        else:
            given = dict(parse_qsl(url.query)) | (json.loads(body or "{}") or {})
        path = re.sub(
            rf"^/api/v4(/projects/(7|{quote(PROJECT, safe='')})(?=/|$))?", lambda m: "P" * bool(m[1]), url.path
        )
        try:
            found, paging = self._route(f"{method} {path}", given), {}
        except KeyError:
            return 404, {}, b'{"message": "404 Not found"}'
        except Refusal as refusal:
            return refusal.args[0], {}, json.dumps({"message": [refusal.args[1]]}).encode()
        if isinstance(found, list):
            size, page = min(int(given.get("per_page", 20)), 100), int(given.get("page", 1))
            paging = {
                "X-Page": page,
                "X-Total": len(found),
                "X-Next-Page": page + 1 if page * size < len(found) else "",
            }
            found = found[(page - 1) * size : page * size]
        return (
            201 if method == "POST" else 200,
            paging,
            (found if isinstance(found, str) else json.dumps(found)).encode(),
        )

    def _route(self, request, given):
        project = {"id": 7, "path_with_namespace": PROJECT, "web_url": self.web_url, "default_branch": "main"}
        routes = {
            "GET /user": lambda: _user("me"),
            "GET P": lambda: project | {"merge_requests_enabled": True, "merge_requests_access_level": "enabled"},
            r"GET P/members/all/(\d+)": lambda user: {"id": user, "access_level": ROLES[user]},
            r"GET P/issues/(\d+)": lambda n: self.issues[n],
            r"GET P/issues/(\d+)/notes": lambda n: self.issue_notes[n][:: 1 if given.get("sort") == "asc" else -1],
            "POST P/uploads": lambda: {"url": f"/uploads/{7:032x}/{given['file']}"},
            "GET P/merge_requests": lambda: self._list(given),
            "POST P/merge_requests": lambda: self._open(given),
            f"GET P{_PULL}": self._shown,
            f"PUT P{_PULL}": lambda n: self._edit(n, given),
            f"GET P{_PULL}/approvals": self._approvals,
            f"GET P{_PULL}/reviewers": lambda n: [
                {"user": user, "state": "requested_changes"} for user in self.pulls[n].get("reviewers", ())
            ],
            r"GET /users/(\d+)": lambda user: {"id": user, "bot": user == USERS["scanner"]},
            r"GET P/repository/commits/(\w{40})": lambda sha: {"id": sha, "parent_ids": self.merges[sha]},
            f"GET P{_PULL}/discussions": lambda n: self.discussions[n],
            f"POST P{_PULL}/notes": lambda n: self.comment(n, given["body"], "me"),
            rf"POST P{_PULL}/discussions/(\w{{40}})/notes": lambda n, key: self._reply(n, key, given["body"]),
            rf"PUT P{_PULL}/discussions/(\w{{40}})": lambda n, key: self._resolve(n, key, given["resolved"]),
            r"GET P/pipelines/(\d+)/jobs": lambda n: self._jobs_of(n, are_triggers=False),
            r"GET P/pipelines/(\d+)/bridges": lambda n: self._jobs_of(n, are_triggers=True),
            r"GET P/jobs/(\d+)/trace": lambda n: self.jobs[n]["log"],
            r"POST P/jobs/(\d+)/retry": lambda n: self.run_job(self.jobs[n]["sha"], self.jobs[n]["name"], "pending"),
        }
        for pattern, handle in routes.items():
            if match := re.fullmatch(pattern, request):
                return handle(*(part if len(part) == 40 else int(part) for part in match.groups()))
        raise KeyError(request)

    def _approvals(self, number):
        names = {entry["user"]["username"] for entry in self.approvers[number]}
        counts = {"approvals_required": len(self.rules), "approvals_left": sum(not names & rule for rule in self.rules)}
        return {"approved_by": self.approvers[number], **(counts if self.rules else {})}

    def _jobs_of(self, pipeline, are_triggers):
        own = (job for job in self.jobs.values() if int(job["sha"][:6], 16) == pipeline)
        return [job for job in own if ("downstream_pipeline" in job) == are_triggers]

    def _list(self, given):
        wanted = {name: given[name] for name in ("state", "source_branch") if given.get(name, "all") != "all"}
        listed = [
            self._shown(number) for number, pull in reversed(self.pulls.items()) if wanted.items() <= pull.items()
        ]
        return [{name: value for name, value in pull.items() if name != "head_pipeline"} for pull in listed]

    def _open(self, given):
        branches = {name: given[name] for name in ("source_branch", "target_branch")}
        for other in self.pulls.values():
            if other["state"] == "opened" and branches.items() <= other.items():
                raise Refusal(409, f"Another open merge request already exists for this source branch: !{other['iid']}")
        number = len(self.pulls) + 1
        self.pulls[number] = self._new(number, "merge_requests") | branches
        self.pulls[number] |= dict.fromkeys(("description", "sha", "merge_commit_sha", "squash_commit_sha"))
        self.pulls[number] |= {"source_project_id": 7, "target_project_id": 7}
        self.discussions[number], self.approvers[number] = [], []
        return self._edit(number, given)

    def _edit(self, number, given):
        pull = self.pulls[number]
        pull |= {name: given[name] for name in ("title", "target_branch") if name in given} | {"updated_at": _now()}
        if "description" in given:
            pull["description"] = self._run_commands(number, given["description"])
        if event := given.get("state_event"):
            pull |= (
                {"state": "closed", "closed_at": _now()} if event == "close" else {"state": "opened", "closed_at": None}
            )
        return self._shown(number)

    def _shown(self, number):
        pull, conflicts = self.pulls[number], False
        if is_open := pull["state"] == "opened":
            tips = bare.branches(self.path)
            pull["sha"] = tips.get(pull["source_branch"], pull["sha"])
            conflicts = (
                bare.git(self.path, "merge-tree", "--write-tree", tips[pull["target_branch"]], pull["sha"], check=False)
                is None
            )
        draft = pull["title"].startswith("Draft:")
        status = "not_open" if not is_open else "draft_status" if draft else "conflict" if conflicts else "mergeable"
        notes = sum(not note["system"] for discussion in self.discussions[number] for note in discussion["notes"])
        derived = {
            "draft": draft,
            "has_conflicts": conflicts,
            "detailed_merge_status": self.blocked_by or status,
            "user_notes_count": notes,
        }
        return pull | derived | {"head_pipeline": (self.pipeline(pull["sha"]) or {}) | self.head_pipeline or None}

    def pipeline(self, sha):
        if not (jobs := [job for job in self.jobs.values() if job["sha"] == sha]):
            return None
        states, number = {job["status"] for job in jobs if not job["allow_failure"]}, int(sha[:6], 16)
        status = next((state for state in ("pending", "failed") if state in states), "success")
        return {
            "id": number,
            "project_id": 7,
            "sha": sha,
            "ref": "topic",
            "status": status,
            "web_url": f"{self.web_url}/-/pipelines/{number}",
        }

    def _thread(self, number, key):
        return {discussion["id"]: discussion for discussion in self.discussions[number]}[key]

    def _reply(self, number, key, body):
        note = self._note(self._run_commands(number, body), "me") | {"resolvable": True, "resolved": False}
        self._thread(number, key)["notes"].append(note)
        return note

    def _resolve(self, number, key, resolved):
        for note in self._thread(number, key)["notes"]:
            note["resolved"] = resolved
        return self._thread(number, key)
