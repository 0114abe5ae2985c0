"""The state as GitHub's REST API and webhooks show it."""

import base64
from datetime import UTC, datetime
from urllib.parse import quote

from bot.hub.access import Visit
from bot.hub.bare import Commit, Signature
from bot.hub.refusals import Json
from bot.hub.state import (
    App,
    CheckRun,
    Comment,
    Issue,
    Pull,
    Review,
    ReviewComment,
    Run,
    Status,
    Workflow,
)
from bot.hub.store import Store

_USER_LINKS = (
    "avatar events followers following gists organizations received_events repos starred "
    "subscriptions"
)
_REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents contributors "
    "deployments downloads events forks git_commits git_refs git_tags hooks issue_comment "
    "issue_events issues keys labels languages merges milestones notifications pulls releases "
    "stargazers statuses subscribers subscription tags teams trees"
)
_REPOSITORY_COUNTS = (
    "forks forks_count network_count size stargazers_count subscribers_count watchers "
    "watchers_count"
)
_REPOSITORY_FLAGS = "archived disabled fork has_discussions has_pages has_projects has_wiki private"


def timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if moment else None


def api_url(visit: Visit) -> str:
    return f"{visit.store.url}/repos/{visit.repo.full_name}"


def web_url(visit: Visit) -> str:
    return f"{visit.store.url}/{visit.repo.full_name}"


def issue_web_url(visit: Visit, issue: Issue) -> str:
    return f"{web_url(visit)}/{'pull' if issue.pull else 'issues'}/{issue.number}"


def node_id(key: int | str) -> str:
    return base64.b64encode(f"node:{key}".encode()).decode()


def _identity(database_id: int, url: str) -> Json:
    return {"id": database_id, "node_id": node_id(database_id), "url": url}


def _links(url: str, names: str) -> Json:
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _association(visit: Visit, login: str) -> str:
    if login == visit.repo.owner:
        return "OWNER"
    return "COLLABORATOR" if login in visit.repo.roles else "NONE"


def user(visit: Visit, login: str) -> Json:
    return account(visit.store, login)


def account(store: Store, login: str) -> Json:
    known = store.state.users[login]
    url = f"{store.url}/users/{quote(login)}"
    return {
        **_identity(known.id, url),
        **_links(url, _USER_LINKS),
        "login": login,
        "type": "Bot" if known.is_bot else "User",
        "html_url": f"{store.url}/{quote(login)}",
        "gravatar_id": "",
        "site_admin": False,
    }


def app(store: Store, app: App) -> Json:
    return {
        **app.model_dump(include={"id", "slug", "name", "permissions", "events"}),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(app.created_at)),
        **dict.fromkeys(("html_url", "external_url"), f"{store.url}/apps/{app.slug}"),
        "node_id": f"A_{app.id}",
        "client_id": app.client_id,
        "owner": account(store, app.owner),
        "description": None,
    }


def repository(visit: Visit) -> Json:
    repo, web = visit.repo, web_url(visit)
    open_issues = sum(issue.state == "open" for issue in repo.issues.values())
    return {
        **_identity(repo.id, api_url(visit)),
        **_links(api_url(visit), _REPOSITORY_LINKS),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), timestamp(repo.created_at)),
        **dict.fromkeys(("clone_url", "git_url", "ssh_url"), f"{web}.git"),
        **dict.fromkeys(("html_url", "svn_url"), web),
        **dict.fromkeys(("open_issues", "open_issues_count"), open_issues),
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": user(visit, repo.owner),
        "default_branch": repo.default_branch,
        "visibility": "public",
        "has_issues": True,
        **repo.model_dump(include={"has_pull_requests", "pull_request_creation_policy"}),
        "allow_merge_commit": "merge" in repo.merge_methods,
        "allow_squash_merge": "squash" in repo.merge_methods,
        "allow_rebase_merge": "rebase" in repo.merge_methods,
    }


def label(visit: Visit, name: str) -> Json:
    known = visit.repo.labels[name.lower()]
    return {
        **_identity(known.id, f"{api_url(visit)}/labels/{quote(name)}"),
        **known.model_dump(include={"name", "color", "description"}),
        **dict.fromkeys(("archived_at", "archived_by")),
        "default": False,
    }


def _issue_or_pull(visit: Visit, issue: Issue) -> Json:
    return {
        "number": issue.number,
        "title": issue.title,
        "body": issue.body,
        "state": issue.state,
        "html_url": issue_web_url(visit, issue),
        "user": user(visit, issue.created.by),
        "author_association": _association(visit, issue.created.by),
        "labels": [label(visit, name) for name in issue.labels],
        "assignees": [],
        "milestone": None,
        "locked": False,
        "created_at": timestamp(issue.created.at),
        "updated_at": timestamp(issue.updated_at),
        "closed_at": timestamp(issue.closed_at),
    }


def issue(visit: Visit, issue: Issue) -> Json:
    url = f"{api_url(visit)}/issues/{issue.number}"
    shown = {
        **_identity(issue.id, url),
        **_links(url, "comments events labels"),
        **_issue_or_pull(visit, issue),
        "repository_url": api_url(visit),
        "state_reason": issue.state_reason,
        "comments": len(issue.comments),
    }
    if issue.parent:
        shown["parent_issue_url"] = f"{api_url(visit)}/issues/{issue.parent}"
    if issue.pull:
        shown["pull_request"] = {
            **_links(shown["html_url"], "diff patch"),
            "url": f"{api_url(visit)}/pulls/{issue.number}",
            "html_url": shown["html_url"],
            "merged_at": timestamp(issue.pull.merge.made.at if issue.pull.merge else None),
        }
    return shown


def comment(visit: Visit, issue: Issue, comment: Comment) -> Json:
    return {
        **_identity(comment.id, f"{api_url(visit)}/issues/comments/{comment.id}"),
        "html_url": f"{issue_web_url(visit, issue)}#issuecomment-{comment.id}",
        "issue_url": f"{api_url(visit)}/issues/{issue.number}",
        "body": comment.body,
        "user": user(visit, comment.created.by),
        "author_association": _association(visit, comment.created.by),
        "created_at": timestamp(comment.created.at),
        "updated_at": timestamp((comment.edited or comment.created).at),
    }


def pull_summary(visit: Visit, issue: Issue, pull: Pull) -> Json:
    url, repo = f"{api_url(visit)}/pulls/{issue.number}", repository(visit)
    parts = "comments commits issue review_comment review_comments statuses"

    def end(branch: str, commit: str) -> Json:
        name = f"{visit.repo.owner}:{branch}"
        return {"label": name, "ref": branch, "sha": commit, "repo": repo, "user": repo["owner"]}

    return {
        **_identity(pull.id, url),
        **_links(url, f"{parts} diff patch"),
        **_issue_or_pull(visit, issue),
        "_links": {part: {"href": url} for part in [*parts.split(), "html", "self"]},
        "head": end(pull.head, pull.head_commit),
        "base": end(pull.base, pull.base_commit),
        "draft": pull.draft,
        "requested_reviewers": [user(visit, login) for login in pull.requested_reviewers],
        "requested_teams": [],
        "auto_merge": None,
        "merged_at": timestamp(pull.merge.made.at if pull.merge else None),
    }


def pull(visit: Visit, issue: Issue, pull: Pull) -> Json:
    size = visit.bare.diff_size(pull.base_commit, pull.head_commit)
    return {
        **pull_summary(visit, issue, pull),
        "merged": pull.merge is not None,
        "merged_by": user(visit, pull.merge.made.by) if pull.merge else None,
        "mergeable": None,
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
        "comments": len(issue.comments),
        "review_comments": sum(len(r.comments) for r in pull.reviews if r.state != "PENDING"),
        "commits": len(visit.bare.commits_between(pull.base_commit, pull.head_commit)),
        "changed_files": size.files,
        "additions": size.additions,
        "deletions": size.deletions,
    }


def review(visit: Visit, issue: Issue, review: Review) -> Json:
    pull_url = f"{api_url(visit)}/pulls/{issue.number}"
    web = f"{issue_web_url(visit, issue)}#pullrequestreview-{review.id}"
    submitted = {} if review.state == "PENDING" else {"submitted_at": timestamp(review.created.at)}
    return {
        "id": review.id,
        "node_id": node_id(review.id),
        "user": user(visit, review.created.by),
        "author_association": _association(visit, review.created.by),
        "state": review.state,
        "body": review.body,
        "commit_id": review.commit,
        "html_url": web,
        "pull_request_url": pull_url,
        "_links": {"html": {"href": web}, "pull_request": {"href": pull_url}},
        **submitted,
    }


def review_comment(visit: Visit, issue: Issue, review: Review, comment: ReviewComment) -> Json:
    url = f"{api_url(visit)}/pulls/comments/{comment.id}"
    pull_url = f"{api_url(visit)}/pulls/{issue.number}"
    web = f"{issue_web_url(visit, issue)}#discussion_r{comment.id}"
    return {
        **_identity(comment.id, url),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(review.created.at)),
        **dict.fromkeys(("commit_id", "original_commit_id"), comment.on.commit),
        **({"in_reply_to_id": comment.reply_to} if comment.reply_to else {}),
        "pull_request_review_id": review.id,
        "user": user(visit, review.created.by),
        "author_association": _association(visit, review.created.by),
        "body": comment.body,
        "path": comment.on.path,
        "original_line": comment.on.line,
        "original_start_line": comment.on.start_line,
        "side": comment.on.side,
        "subject_type": "line",
        "diff_hunk": comment.on.hunk,
        "html_url": web,
        "pull_request_url": pull_url,
        "_links": {
            "self": {"href": url},
            "html": {"href": web},
            "pull_request": {"href": pull_url},
        },
    }


def status(visit: Visit, status: Status) -> Json:
    return {
        **_identity(status.id, f"{api_url(visit)}/statuses/{status.commit}"),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(status.created.at)),
        "state": status.state,
        "context": status.context,
        "description": status.description,
        "target_url": status.target_url,
        "avatar_url": None,
        "creator": user(visit, status.created.by),
    }


def check_run(visit: Visit, check: CheckRun) -> Json:
    url, made = f"{api_url(visit)}/check-runs/{check.id}", timestamp(check.created.at)
    output = dict(check.output or dict.fromkeys(("title", "summary", "text")))
    return {
        **_identity(check.id, url),
        **check.model_dump(include={"name", "status", "conclusion", "details_url"}),
        **dict.fromkeys(("app", "check_suite", "external_id")),
        "head_sha": check.commit,
        "html_url": f"{web_url(visit)}/runs/{check.id}",
        "started_at": made,
        "completed_at": made if check.conclusion else None,
        "output": output | {"annotations_count": 0, **_links(url, "annotations")},
        "pull_requests": [],
    }


def ref(visit: Visit, name: str, sha: str) -> Json:
    kind = "commit" if visit.bare.commit(sha) else "tag"
    return {
        "ref": name,
        "node_id": node_id(name),
        "url": f"{api_url(visit)}/git/{name}",
        "object": {"type": kind, "sha": sha, "url": f"{api_url(visit)}/git/{kind}s/{sha}"},
    }


def commit(visit: Visit, commit: Commit) -> Json:
    def pointer(sha: str) -> Json:
        url = f"{api_url(visit)}/git/commits/{sha}"
        return {"sha": sha, "url": url, "html_url": f"{web_url(visit)}/commit/{sha}"}

    def person(who: Signature) -> Json:
        return {"name": who.name, "email": who.email, "date": timestamp(who.at)}

    signed = commit.sha in visit.repo.signed_commits
    return {
        **pointer(commit.sha),
        "node_id": node_id(commit.sha),
        "message": commit.message,
        "author": person(commit.author),
        "committer": person(commit.committer),
        "tree": {"sha": commit.tree, "url": f"{api_url(visit)}/git/trees/{commit.tree}"},
        "parents": [pointer(parent) for parent in commit.parents],
        "verification": {
            "verified": signed,
            "reason": "valid" if signed else "unsigned",
            "verified_at": timestamp(commit.committer.at if signed else None),
            **dict.fromkeys(("signature", "payload")),
        },
    }


def listed_commit(visit: Visit, found: Commit) -> Json:
    """A commit as comparisons and events show it. The hub links none to an account."""
    shown, url = commit(visit, found), f"{api_url(visit)}/commits/{found.sha}"
    inner = ("url", "author", "committer", "message", "tree", "verification")
    return {
        **{key: shown[key] for key in ("sha", "node_id", "html_url", "parents")},
        **_links(url, "comments"),
        **dict.fromkeys(("author", "committer")),
        "url": url,
        "commit": {key: shown[key] for key in inner} | {"comment_count": 0},
    }


def event(visit: Visit, activity: str | None, details: Json) -> Json:
    repo = repository(visit) | {"has_downloads": True}  # which REST's newer version has dropped
    origin = {"repository": repo, "sender": user(visit, visit.actor.login)}
    return ({"action": activity} if activity else {}) | details | origin


def workflow(visit: Visit, workflow: Workflow) -> Json:
    repo, workflow_id = visit.repo, visit.repo.workflow_ids[workflow.file]
    return {
        **_identity(workflow_id, f"{api_url(visit)}/actions/workflows/{workflow_id}"),
        **dict.fromkeys(("created_at", "updated_at"), timestamp(repo.created_at)),
        "name": workflow.name,
        "path": workflow.path,
        "state": "disabled_manually" if workflow.file in repo.disabled_workflows else "active",
        "html_url": f"{web_url(visit)}/blob/{repo.default_branch}/{workflow.path}",
        "badge_url": f"{web_url(visit)}/actions/workflows/{workflow.file}/badge.svg",
    }


def _head_commit(visit: Visit, sha: str) -> Json | None:
    if not (commit := visit.bare.commit(sha)):
        return None
    people = {"author": commit.author, "committer": commit.committer}
    return {
        "id": sha,
        "tree_id": commit.tree,
        "message": commit.message,
        "timestamp": timestamp(commit.committer.at),
        **{role: {"name": it.name, "email": it.email} for role, it in people.items()},
    }


def build_job(visit: Visit, run: Run, job: CheckRun) -> Json:
    return {
        **_identity(job.id, f"{api_url(visit)}/actions/jobs/{job.id}"),
        **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
        "run_id": run.id,
        "run_url": f"{api_url(visit)}/actions/runs/{run.id}",
        "check_run_url": f"{api_url(visit)}/check-runs/{job.id}",
        "html_url": f"{web_url(visit)}/actions/runs/{run.id}/job/{job.id}",
        "name": job.name,
        "workflow_name": run.workflow.name,
        "labels": list(run.workflow.runs_on),
        "head_branch": run.branch,
        "head_sha": run.commit,
        "status": job.status,
        "conclusion": job.conclusion,
        "created_at": timestamp(job.created.at),
        "started_at": timestamp(job.created.at),
        "completed_at": timestamp(run.updated_at) if job.conclusion else None,
    }


def run(visit: Visit, run: Run) -> Json:
    url, repo = f"{api_url(visit)}/actions/runs/{run.id}", repository(visit)
    return {
        **_identity(run.id, url),
        **_links(url, "artifacts cancel check_suite jobs logs rerun workflow"),
        "html_url": f"{web_url(visit)}/actions/runs/{run.id}",
        "name": run.workflow.name,
        "display_title": run.workflow.name,
        "path": run.workflow.path,
        "workflow_id": visit.repo.workflow_ids[run.workflow.file],
        "run_number": run.number,
        "run_attempt": run.attempt,
        "event": run.event,
        "status": run.status,
        "conclusion": run.conclusion,
        "actor": user(visit, run.created.by),
        "head_branch": run.branch,
        "head_sha": run.commit,
        "head_commit": _head_commit(visit, run.commit),
        "pull_requests": [],
        "repository": repo,
        "head_repository": repo,
        "created_at": timestamp(run.created.at),
        "updated_at": timestamp(run.updated_at),
    }
