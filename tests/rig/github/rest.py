"""The REST routes, with the paths and fields of GitHub's OpenAPI description."""

import inspect
import re
import zlib
from urllib.parse import urlencode

from tests.rig.github.records import Check, Issue, Refusal, invalid, invalid_field, one, stamp

REPO = "/repos/{owner}/{repo}"
PULL = REPO + "/pulls/{pull_number}"
ROUTES = []


def route(method, template, status=200, **fields):
    """Serve a path. `fields` gives the type of each key of the body; a handler names what it needs as arguments."""
    shapes = {"ref": ".+", "owner": "[^/]+", "repo": "[^/]+", "username": "[^/]+"}
    pattern = re.sub(r"\{(\w+)\}", lambda name: f"(?P<{name[1]}>{shapes.get(name[1], '[0-9]+')})", template)

    def register(handler):
        ROUTES.append((method, template, re.compile(pattern), status, fields, handler))
        return handler

    return register


def answer(hub, request):
    for method, _, pattern, status, fields, handler in ROUTES:
        if method == request.method and (match := pattern.fullmatch(request.path)):
            known = {"hub": hub, "params": request.params, **_subjects(hub, match.groupdict())}
            payload = handler(**_arguments(handler, known, fields, request.body or {}))
            if status == 302:
                return status, {"location": payload}, None
            return _page(hub, request, payload) if isinstance(payload, list) else (status, {}, payload)
    raise Refusal(404, "Not Found")


def _subjects(hub, parts):
    found = {name: int(value) if name.endswith(("_id", "_number")) else value for name, value in parts.items()}
    if "repo" in found:
        found["repo"] = hub.find_repo(found["owner"], found["repo"])
        if found["repo"] is None:
            raise Refusal(404, "Not Found")
        found["repo"].notice_pushes()
    if "pull_number" in found:
        found["pull"] = one(found["repo"].pulls, number=found["pull_number"])
    if "issue_number" in found:
        found["issue"] = one(found["repo"].issues + found["repo"].pulls, number=found["issue_number"])
    if "review_id" in found:
        found["review"] = one(found["pull"].visible_reviews(), id=found["review_id"])
    if "job_id" in found:
        found["job"] = one(found["repo"].checks, id=found["job_id"], is_status=False)
    return found


def _arguments(handler, known, fields, body):
    for name, kind in fields.items():
        if name in body and not isinstance(body[name], kind):
            raise Refusal(422, f"Invalid request.\n\nFor 'properties/{name}', {body[name]!r} has the wrong type.")
    given = {**known, **{name: body[name] for name in fields if name in body}}
    parameters = inspect.signature(handler).parameters
    for name, parameter in parameters.items():
        if name not in given and parameter.default is parameter.empty:
            raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
    return {name: given[name] for name in parameters if name in given}


def _page(hub, request, items):
    size, page = min(int(request.params.get("per_page", 30)), 100), int(request.params.get("page", 1))
    following = f"{hub.url}{request.path}?{urlencode({**request.params, 'page': page + 1})}"
    headers = {"link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
    return 200, headers, items[(page - 1) * size : page * size]


# Shapes


def _user(login):
    return {"login": login or "ghost", "type": "Bot" if (login or "").endswith("[bot]") else "User"}


def _repo(repo):
    return {
        "id": repo.id,
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": _user(repo.owner),
        "html_url": repo.url,
        "clone_url": f"{repo.url}.git",
        "default_branch": repo.default_branch,
        "fork": repo.parent is not None,
    }


def _listed_pull(pull):
    return {
        "id": pull.id,
        "node_id": f"PR_{pull.id}",
        "number": pull.number,
        "html_url": pull.url,
        "title": pull.title,
        "body": pull.body or None,
        "state": "open" if pull.state == "open" else "closed",
        "draft": pull.draft,
        "user": _user(pull.author),
        "head": {"label": pull.label, "ref": pull.head, "sha": pull.head_sha, "repo": _repo(pull.source)},
        "base": {"ref": pull.base, "sha": pull.base_sha, "repo": _repo(pull.repo)},
        "created_at": stamp(pull.created),
        "updated_at": stamp(pull.updated),
        "closed_at": stamp(pull.closed),
        "merged_at": stamp(pull.closed) if pull.merge_sha else None,
        "merge_commit_sha": pull.merge_sha or f"{pull.id:040x}",  # until the merge, a trial commit
    }


def _pull(pull):
    return {
        **_listed_pull(pull),
        "merged": pull.state == "merged",
        "mergeable": {"MERGEABLE": True, "CONFLICTING": False}.get(pull.mergeable),
        "mergeable_state": pull.merge_state.lower(),
        "changed_files": len(pull.files()),
    }


def _written(pull, item, prefix, anchor):
    return {
        "id": item.id,
        "node_id": f"{prefix}_{item.id}",
        "html_url": f"{pull.url}#{anchor}{item.id}",
        "body": item.body,
        "user": _user(item.author),
        "author_association": pull.repo.access(item.author)[1],
    }


def _comment(pull, comment, prefix="IC", anchor="issuecomment-"):
    times = {"created_at": stamp(comment.created), "updated_at": stamp(comment.edited or comment.created)}
    return {**_written(pull, comment, prefix, anchor), **times}


def _review(pull, review):
    return {
        **_written(pull, review, "PRR", "pullrequestreview-"),
        "state": review.state,
        "commit_id": review.commit,
        **({} if review.submitted is None else {"submitted_at": stamp(review.submitted)}),
    }


def _inline(pull, thread, comment):
    return {
        **_comment(pull, comment, "PRRC", "discussion_r"),
        "pull_request_review_id": comment.review.id,
        "path": thread.path,
        "line": None if pull.is_outdated(thread) else thread.line,
        "original_line": thread.line,
        "side": thread.side,
        "start_line": thread.start_line,
        "start_side": thread.start_side,
        "original_commit_id": thread.commit,
        **({} if comment is thread.comments[0] else {"in_reply_to_id": thread.comments[0].id}),
    }


# The user and the repository


@route("GET", "/user")
def get_user(hub):
    return _user(hub.login)


@route("GET", "/rate_limit")
def get_rate_limit(hub):
    allowances = {name: hub.allowance(name) for name in ("core", "graphql")}
    return {"resources": {name: {**vars(a), "remaining": a.remaining} for name, a in allowances.items()}}


@route("GET", REPO)
def get_repo(hub, repo):
    permissions = {"admin": repo.access(hub.login)[0] == "admin", "push": repo.can_write(hub.login), "pull": True}
    return {**_repo(repo), "permissions": permissions, **({"parent": _repo(repo.parent)} if repo.parent else {})}


@route("GET", REPO + "/collaborators/{username}/permission")
def get_permission(hub, repo, username):
    repo.require_write(hub.login)
    return {"permission": repo.access(username)[0], "role_name": repo.access(username)[0], "user": _user(username)}


@route("GET", REPO + "/git/ref/{ref}")
def get_ref(repo, ref):
    sha = ref.startswith("heads/") and repo.branches.get(ref.removeprefix("heads/"))
    if not sha:
        raise Refusal(404, "Not Found")
    return {"ref": f"refs/{ref}", "object": {"type": "commit", "sha": sha}}


@route("POST", REPO + "/git/refs", 201, ref=str, sha=str)
def create_ref(hub, repo, ref, sha):
    repo.require_write(hub.login)
    branch = ref.removeprefix("refs/heads/")
    if branch == ref or repo.git("check-ref-format", ref, check=False) is None:
        raise Refusal(422, f"{ref} is not a valid ref name.")
    if branch in repo.branches:
        raise Refusal(422, "Reference already exists")
    if not re.fullmatch("[0-9a-f]{40}", sha) or repo.git("cat-file", "-t", sha, check=False) != "commit":
        raise Refusal(422, "Object does not exist")
    repo.set_branch(branch, sha)
    return get_ref(repo, f"heads/{branch}")


@route("DELETE", REPO + "/git/refs/{ref}", 204)
def delete_ref(hub, repo, ref):
    repo.require_write(hub.login)
    branch = ref.removeprefix("heads/")
    if branch == ref or branch not in repo.branches:
        raise Refusal(422, "Reference does not exist")
    if branch == repo.default_branch or branch in repo.protections:
        raise Refusal(422, "Cannot delete this protected branch")
    repo.delete_branch(branch)


# Pull requests


@route("GET", REPO + "/pulls")
def list_pulls(repo, params):
    owner, colon, branch = params.get("head", "").partition(":")  # without an owner, GitHub ignores it
    return [
        _listed_pull(pull)
        for pull in (repo.pulls if params.get("direction") == "asc" else reversed(repo.pulls))
        if params.get("state", "open") in ("all", "open" if pull.state == "open" else "closed")
        and params.get("base", pull.base) == pull.base
        and (not colon or (pull.source.owner.lower(), pull.head) == (owner.lower(), branch))
    ]


@route("POST", REPO + "/pulls", 201, head=str, base=str, title=str, body=str, draft=bool, head_repo=str)
def create_pull(repo, head, base, title="", body="", draft=False, head_repo=None):
    return _pull(repo.open_pull(head, base, title, body, draft, head_repo=head_repo))


@route("GET", PULL)
def get_pull(pull):
    return _pull(pull)


@route("PATCH", PULL, title=str, body=str, base=str, state=str)
def update_pull(hub, pull, title=None, body=None, base=None, state=None):
    if pull.author != hub.login:
        pull.repo.require_write(hub.login)
    if state not in (None, "open", "closed"):
        raise invalid_field("state")
    if base and pull.in_native_stack:
        raise invalid("Cannot change the base branch because the pull request is part of a stack.")
    pull.edit(title, body, base)
    if state:
        pull.reopen() if state == "open" else pull.close()
    return _pull(pull)


@route("PUT", PULL + "/merge", merge_method=str)
def merge_pull(hub, pull, merge_method="merge"):
    """Relay never calls this. It works, so that a test which finds nothing merged has shown something."""
    pull.repo.require_write(hub.login)
    return {"sha": pull.merge(merge_method), "merged": True}


@route("GET", PULL + "/files")
def list_files(pull):
    return [
        {
            "filename": file.path,
            "status": file.status,
            "additions": file.count("+"),
            "deletions": file.count("-"),
            **({"patch": file.patch} if file.patch else {}),
            **({"previous_filename": file.previous} if file.previous else {}),
        }
        for file in list(pull.files().values())[:3000]
    ]


# Issues and comments


@route("GET", REPO + "/issues/{issue_number}")
def get_issue(issue):
    return {
        "number": issue.number,
        "title": issue.title,
        "body": issue.body or None,
        "html_url": issue.url,
        "state": "open" if issue.state == "open" else "closed",
        **({} if isinstance(issue, Issue) else {"pull_request": {"html_url": issue.url}}),
    }


@route("GET", REPO + "/issues/{issue_number}/comments")
def list_comments(issue):
    return [_comment(issue, comment) for comment in issue.comments]


@route("POST", REPO + "/issues/{issue_number}/comments", 201, body=str)
def create_comment(hub, repo, issue_number, body):
    pull = one(repo.pulls, number=issue_number)
    return _comment(pull, pull.comment(body, by=hub.login))


@route("PATCH", REPO + "/issues/comments/{comment_id}", body=str)
def update_comment(repo, comment_id, body):
    comment = one((comment for pull in repo.pulls for comment in pull.comments), id=comment_id)
    pull = next(pull for pull in repo.pulls if comment in pull.comments)
    pull.edit_comment(comment, body)
    return _comment(pull, comment)


# Reviews


@route("GET", PULL + "/comments")
def list_inline_comments(pull):
    published = [review for review in pull.reviews if review.state != "PENDING"]
    return [_inline(pull, *pair) for review in published for pair in pull.inline_comments(review)]


@route("GET", REPO + "/pulls/comments")
def list_all_inline_comments(repo, params):
    found = [comment for pull in repo.pulls for comment in list_inline_comments(pull)]
    return sorted(found, key=lambda comment: comment["id"], reverse=params.get("direction") == "desc")


@route("POST", PULL + "/comments/{comment_id}/replies", 201, body=str)
def create_reply(hub, pull, comment_id, body):
    """Only a thread's first comment takes replies."""
    first = one((thread.comments[0] for thread in pull.visible_threads()), id=comment_id)
    thread = next(thread for thread in pull.threads if thread.comments[0] is first)
    return _inline(pull, thread, pull.reply(thread, body, by=hub.login))


@route("GET", PULL + "/reviews")
def list_reviews(pull):
    return [_review(pull, review) for review in pull.visible_reviews()]


@route("POST", PULL + "/reviews", commit_id=str, body=str, event=str, comments=list)
def create_review(hub, pull, commit_id=None, body="", event=None, comments=()):
    states = {None: "PENDING", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
    if event not in states:
        raise invalid_field("event")
    for comment in comments:
        if not {"path", "body"} <= set(comment) <= {"path", "body", "line", "side", "start_line", "start_side"}:
            raise invalid_field("comments")
    return _review(pull, pull.review(states[event], body, comments, by=hub.login, commit=commit_id))


@route("GET", PULL + "/reviews/{review_id}")
def get_review(pull, review):
    return _review(pull, review)


@route("PUT", PULL + "/reviews/{review_id}", body=str)
def update_review(pull, review, body):
    pull.edit_comment(review, body)
    return _review(pull, review)


@route("DELETE", PULL + "/reviews/{review_id}")
def delete_review(pull, review):
    pull.discard(review)
    return _review(pull, review)


@route("GET", PULL + "/reviews/{review_id}/comments")
def list_review_comments(pull, review):
    return [_inline(pull, *pair) for pair in pull.inline_comments(review)]


# Checks, statuses and Actions


def _counted(key, items, params):
    size, page = int(params.get("per_page", 30)), int(params.get("page", 1))
    return {"total_count": len(items), key: items[(page - 1) * size : page * size]}


def _progress(status, conclusion):
    return {"status": status.lower(), "conclusion": conclusion and conclusion.lower()}


@route("GET", REPO + "/check-runs/{check_run_id}")
def get_check_run(hub, repo, check_run_id):
    hub.require("checks")
    check = one(repo.checks, id=check_run_id, is_status=False)
    output = {"title": None, "summary": check.summary, "text": None, "annotations_count": len(check.annotations)}
    return {"id": check.id, "name": check.name, "output": output}


@route("GET", REPO + "/check-runs/{check_run_id}/annotations")
def list_annotations(hub, repo, check_run_id):
    hub.require("checks")
    return [
        {"path": path, "start_line": line, "annotation_level": "failure", "message": message}
        for path, line, message in one(repo.checks, id=check_run_id, is_status=False).annotations
    ]


@route("GET", REPO + "/commits/{ref}/status")
def get_combined_status(hub, repo, ref, params):
    hub.require("statuses")
    statuses = [
        {
            "node_id": f"SC_{check.id}",
            "context": check.name,
            "state": (check.result or "pending").lower(),
            "description": check.summary,
            "target_url": f"https://ci.invalid/{check.id}",
            "created_at": stamp(check.started),
        }
        for check in repo.checks
        if check.is_status and check.sha == ref
    ]
    return _counted("statuses", statuses, params)


@route("GET", REPO + "/actions/runs")
def list_runs(hub, repo, params):
    hub.require("actions")
    runs = [
        {
            "id": run.id,
            "name": run.workflow,
            "workflow_id": zlib.crc32(run.workflow.encode()),
            "event": "pull_request",
            "html_url": f"{repo.url}/actions/runs/{run.id}",
            **_progress(run.status, run.conclusion),
        }
        for run in repo.runs(params["head_sha"])
    ]
    return _counted("workflow_runs", runs, params)


@route("GET", REPO + "/actions/runs/{run_id}/jobs")
def list_jobs(hub, repo, run_id, params):
    hub.require("actions")
    run = one(repo.runs(one(repo.checks + repo.jobless_runs, id=run_id).sha), id=run_id)
    jobs = [
        {
            "id": job.id,
            "name": job.name,
            "html_url": f"{repo.url}/actions/runs/{run.id}/job/{job.id}",
            **_progress("completed" if job.result else "in_progress", job.result),
        }
        for job in run.jobs
    ]
    return _counted("jobs", jobs, params)


@route("GET", REPO + "/actions/jobs/{job_id}/logs", 302)
def get_job_log(hub, job):
    if job.result is None:
        raise Refusal(404, "Not Found")
    return f"{hub.url}/job-logs/{job.id}"


@route("POST", REPO + "/actions/jobs/{job_id}/rerun", 201)
def rerun_job(hub, repo, job):
    repo.require_write(hub.login)
    if any((check.sha, check.workflow, check.result) == (job.sha, job.workflow, None) for check in repo.checks):
        raise Refusal(403, "The workflow run containing this job is already running")
    repo.checks.append(Check(hub.next_id(), job.name, job.sha, None, hub.clock(), workflow=job.workflow))
    return {}
