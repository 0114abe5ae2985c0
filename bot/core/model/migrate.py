"""Bring a stored ledger up to today's version, one version at a time.

A step works on plain JSON and names no model, so that it stays right when the models change.
Keys of writes and digests are carried over as they are, or an upgrade would post duplicates.
"""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def migrated(ledger: Json) -> Json:
    """Raises LookupError, TypeError or AttributeError if it is not what its version says."""
    while step := _STEPS.get(ledger["version"]):
        ledger = step(ledger)
    return ledger


def _from_1_to_2(old: Json) -> Json:
    tasks = {n: it for goal in old["goals"].values() for n, it in goal["tasks"].items()}
    kept = _take(old, "finished forgotten_until jobs_started settings watchdog_on memory")
    kept["train"] = [{"task": number} for number in old["queue"]]
    return kept | {
        "version": 2,
        "goals": {number: _goal(goal, old["memory"]) for number, goal in old["goals"].items()},
        "jobs": {id_: job | {"spec": _spec(job["spec"])} for id_, job in old["jobs"].items()},
        "checks": dict(filter(None, map(_check_result, tasks.values()))),
        "turns": {n: tasks[str(n)]["turn"] for n in old["turns"] if str(n) in tasks},
    }


def _migrate_2_to_3(old: Json) -> Json:
    return old | {"version": 3}


_STEPS: dict[int, Callable[[Json], Json]] = {1: _from_1_to_2, 2: _migrate_2_to_3}


def _take(old: Json, keys: str) -> Json:
    return {key: old[key] for key in keys.split()}


def _renamed(old: Json | None, **names: str) -> Any:
    return old and {names.get(key, key): value for key, value in old.items()}


def _spec(old: Json) -> Json:
    spec: Json = _renamed(old, commands="environment")
    if "feedback" in spec:
        spec["feedback"] = _renamed(spec["feedback"], trial="merge_check")
    return spec


def _work(old: Json) -> Json:
    kept = _take(old, "number retries by_stranger vouched_at cost_usd started_at ended_at")
    stop = _stop(old["wait"]) if old["wait"] else None
    if stop and old.get("consulting") and stop["kind"] != "backing-off":
        stop = {"kind": "consulting", "about": stop}
    return kept | {"stop": stop, "stop_count": old["stops"], "last_reply": old["exchange"]}


def _stop(wait: Json) -> Json:
    if wait["reason"] == "question":
        return {"kind": "asking", "question": wait["question"]}
    if wait["reason"] == "backing-off":
        return {"kind": "backing-off"} | _take(wait, "cause detail until")
    return {"kind": "gave-up"} | _take(wait, "cause detail advice")


def _goal(old: Json, memory: Json) -> Json:
    kept = _take(
        old,
        "brief owner labelled_at listens_from paused cancelled guidance decisions"
        " budget_usd runner_seconds runs_to_stop heard",
    )
    branch, verdict = old["branch"], old["acceptance"]
    if branch:
        branch = branch | {
            "pull_request_number": old["written"].get(f"pull-request/{old['number']}")
        }
    if verdict:
        verdict = _take(verdict, "result waived") | {"task_count": verdict["tasks"]}
    changed = {
        "brief_is_stale": old["unread"],
        "stage": _goal_stage(old),
        "tasks": {number: _task(task, old) for number, task in old["tasks"].items()},
        "branch": branch,
        "proof": {
            "decisions_weighed": len(old["decisions"]),
            "proposal_tried": old["plan_approved"],
        },
        "architecture": {
            "inherited": memory["architecture"],
            "updated": old["architecture"],
            "update_failed": old["summary_failed"],
        },
        "verdict": verdict,
        "follow_ups": {"rounds": int(old["followed_up"])},
        "outbox": _outbox(old),
    }
    return _work(old) | kept | changed


def _goal_stage(old: Json) -> Json:
    if not old["plan"]:
        return {"kind": "unplanned"}
    plan = _take(old, "plan prd")
    if not old["plan_approved"]:
        return plan | {"kind": "proposed", "at": old["planned_at"]}
    return plan | {"kind": "published" if old["published"] else "publishing"}


def _outbox(goal: Json) -> Json:
    writes: Json = {}
    for key, claim in goal["claims"].items():
        writes[key] = {
            "kind": "claimed",
            "tick": claim["owner"],
            "deadline": claim["deadline"],
            "unanswered": goal["unanswered"].get(key, 0),
        }
    for key, receipt in goal["written"].items():
        done = {"kind": "done", "receipt": receipt or None}
        writes[key] = {"kind": "given-up"} if key in goal["given_up"] else done
    messages = {
        key: _renamed(message, saying="kind")
        for key, message in goal["outbox"].items()
        if key not in goal["written"]
    }
    return {"writes": writes, "messages": messages}


def _task(old: Json, goal: Json) -> Json:
    number, requests, met = old["number"], old["requests"], old["requests_met"]
    changed = {
        "origin": _origin(old, goal["branch"]),
        "stage": _task_stage(old),
        "branch": {"name": f"factory/task-{number}", "tip": _tip(old, goal)},
        "pull_request_number": goal["written"].get(f"pull-request/{number}"),
        "last_review": _review(old, list(goal["written"])) if old["review"] else None,
        "qa": {"approval": old["approval"], "last_rejection": old["rejection"]},
        "people": {
            "open_requests": requests[met:],
            "met_requests": requests[:met],
            "objectors": old["objectors"],
            "approval": old["consent"],
        },
    }
    kept = _take(old, "id priority engine attempts summary setbacks summarised")
    return _work(old) | kept | changed


def _origin(task: Json, branch: Json | None) -> str:
    if task["id"] == f"#{task['number']}":
        return "added"
    if branch and task["id"] == branch["sync_story"]:
        return "sync"
    return "review" if branch and task["id"] in branch["threads"] else "story"


def _task_stage(old: Json) -> Json:
    if old["merged"]:
        if not old["compared"]:
            return {"kind": "just-merged", "at": old["ended_at"]}
        return {"kind": "auditing" if old["audit"] else "merged", "commit": old["audit"]}
    if old["dropped"]:
        return {"kind": "dropped", "why": old["dropped"]}
    head = old["head"]
    if head and old["enqueued_at"]:
        rework = not old["developed"]
        return {"kind": "enqueued", "head": head, "at": old["enqueued_at"], "wants_rework": rework}
    if head and old["developed"]:
        return {"kind": "submitted", "head": head, "is_update": old["updated"] == head}
    return {"kind": "todo", "feedback": _renamed(old["feedback"], trial="merge_check")}


def _tip(old: Json, goal: Json) -> Json | None:
    if not (head := old["head"]):
        return None
    return {
        "commit": head,
        "offered_at": old["offered_at"] or goal["started_at"],
        "rerun_at": old["rerun_at"],
        "ci_blamed": old["ci_blamed"] == head,
        "ci_excused": old["ci_excused"] == head,
    }


def _review(task: Json, written: list[str]) -> Json:
    review = task["review"]
    report = review["result"]
    trial, judgement = report["trial"], report["judgement"]
    approved = trial["tree"] and all(run["passed"] for run in trial["runs"])
    if judgement and (judgement["findings"] or not all(it["met"] for it in judgement["criteria"])):
        approved = False
    prefix = f"review/{task['number']}/{trial['head']}/"
    key = prefix + ("approved" if approved else "rejected")
    shown = [it for it in written if it.startswith(prefix)]
    if key in shown[:-1]:  # release 1 could not show a verdict that had changed back
        key += "/again"
    return {
        "report": _renamed(report, trial="merge_check") | {"environment_id": review["commands"]},
        "basis": review["basis"],
        "key": key,
    }


def _check_result(task: Json) -> tuple[str, Json] | None:
    review = task["review"]
    if not review or not (tree := review["result"]["trial"]["tree"]):
        return None
    runs, environment = review["result"]["trial"]["runs"], review["commands"]
    return f"{tree}/{environment}", {"tree": tree, "environment_id": environment, "runs": runs}
