"""The `status` and `check_suite` events, by which other services' results are heard of."""

from bot.hub import actions, payloads
from bot.hub.access import Visit
from bot.hub.bare import HEADS, Commit
from bot.hub.refusals import Json
from bot.hub.state import CheckRun, Status

MAX_BRANCHES = 10
# A suite has the first of these that any of its runs has.
_CONCLUSIONS = ("action_required", "cancelled", "timed_out", "failure", "success", "neutral")


def announce_status(visit: Visit, commit: Commit, status: Status) -> None:
    def branch(name: str, tip: str) -> Json:
        pointer = {"sha": tip, "url": f"{payloads.api_url(visit)}/commits/{tip}"}
        return {"name": name, "commit": pointer, "protected": bool(visit.rules_on(name))}

    def details() -> Json:
        shown = payloads.status(visit, status)
        branches = list(visit.bare.branches_with(commit.sha).items())[:MAX_BRANCHES]
        return {
            **{key: shown[key] for key in shown.keys() - {"url", "node_id", "creator"}},
            "sha": commit.sha,
            "name": visit.repo.full_name,
            "commit": payloads.listed_commit(visit, commit),
            "branches": [branch(name, tip) for name, tip in branches],
        }

    actions.announce(visit, "status", None, details)


def announce_suite_if_complete(visit: Visit, commit: Commit) -> None:
    """An App's check runs on one commit are its suite. A run's token adds to that of Actions."""
    login = visit.actor.login
    app = next((app for app in visit.store.state.apps.values() if app.login == login), None)
    own = [it for it in visit.repo.check_runs if (it.commit, it.created.by) == (commit.sha, login)]
    latest = list({run.name: run for run in own}.values())
    if app and all(run.conclusion for run in latest):
        shown = {"app": payloads.app(visit.store, app)}
        actions.announce(
            visit,
            "check_suite",
            "completed",
            lambda: {"check_suite": _suite(visit, commit, own[0], latest) | shown},
        )


def _suite(visit: Visit, commit: Commit, first: CheckRun, latest: list[CheckRun]) -> Json:
    url, shown = (
        f"{payloads.api_url(visit)}/check-suites/{first.id}",
        payloads.commit(visit, commit),
    )
    branches = [ref for ref, tip in visit.bare.refs(HEADS).items() if tip == commit.sha]
    conclusions = {run.conclusion for run in latest}
    return {
        "id": first.id,
        "node_id": payloads.node_id(f"suite:{first.id}"),
        "url": url,
        "check_runs_url": f"{url}/check-runs",
        "status": "completed",
        "conclusion": next((it for it in _CONCLUSIONS if it in conclusions), "skipped"),
        "head_branch": branches[0].removeprefix(HEADS) if branches else None,
        "head_sha": commit.sha,
        "head_commit": {
            **{key: shown[key] for key in ("message", "author", "committer")},
            "id": commit.sha,
            "tree_id": commit.tree,
            "timestamp": shown["committer"]["date"],
        },
        "before": None,
        "after": commit.sha,
        "pull_requests": [],
        "latest_check_runs_count": len(latest),
        "created_at": payloads.timestamp(first.created.at),
        "updated_at": payloads.timestamp(visit.store.now()),
    }
