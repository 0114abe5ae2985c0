"""Who hears of an event, and a workflow run's life. The hub itself executes nothing."""

import json
from dataclasses import dataclass

from bot.errors import FactoryError
from bot.hub import job_logs, payloads, webhooks, workflows
from bot.hub.access import Actor, Visit
from bot.hub.bare import HEADS, NO_COMMIT, TAGS, Signature, write_atomically
from bot.hub.faults import NEVER
from bot.hub.refusals import Json, Refusal
from bot.hub.state import ACTIONS_BOT, CheckRun, Issue, Pull, Run, Stamp, Workflow
from bot.hub.store import Store
from bot.hub.webhooks import Details

MAX_INPUTS = 25
MAX_INPUT_CHARACTERS = 65_535
MAX_DEPTH = 3
MAX_RERUNS = 50
# Only these events' runs show on a pull request and count for rules.
COUNTED_EVENTS = ("push", "pull_request", "pull_request_review", "pull_request_target")


class NotQueued(FactoryError):
    pass


@dataclass(frozen=True)
class Place:
    """The code that a run is for."""

    ref: str
    branch: str
    commit: str
    merge_commit: str | None = None

    @classmethod
    def at(cls, ref: str, commit: str) -> Place:
        return cls(ref, ref.split("/", 2)[2], commit)

    @classmethod
    def default(cls, visit: Visit) -> Place:
        ref = HEADS + visit.repo.default_branch
        return cls.at(ref, visit.bare.tip(ref) or NO_COMMIT)


def announce(
    visit: Visit, event: str, activity: str | None, details: Details, at: Place | None = None
) -> None:
    webhooks.send(visit, event, activity, details)
    if visit.actor.run:
        return  # so that workflows cannot start each other for ever
    place = at or Place.default(visit)
    for workflow in _woken(visit, event, activity, place.ref):
        queue(visit, workflow, event, payloads.event(visit, activity, details()), place)


def announce_on_pull(
    visit: Visit, event: str, activity: str, details: Details, issue: Issue, pull: Pull
) -> None:
    webhooks.send(visit, event, activity, details)
    if visit.actor.run and not (event == "pull_request" and activity in workflows.NEW_CODE):
        return
    if event == "pull_request" and not visit.actor.run:
        _queue_on_target(visit, activity, details, pull)
    listeners = _woken(visit, event, activity, HEADS + pull.base)
    skippable = listeners and event == "pull_request"
    if skippable and workflows.skips_ci(visit.bare.commit(pull.head_commit)):
        return
    # These runs check out the merged result, so a pull request with a conflict gets none.
    if not listeners or (merged := _trial_merge(visit, issue, pull)) is None:
        return
    place = Place(f"refs/pull/{issue.number}/merge", pull.head, pull.head_commit, merged)
    for workflow in listeners:
        run = queue(visit, workflow, event, payloads.event(visit, activity, details()), place)
        if visit.actor.run and run.status == "queued":  # held until a person approves it
            hold_for_approval(visit.store, run)


def _queue_on_target(visit: Visit, activity: str, details: Details, pull: Pull) -> None:
    """These check out the default branch, so no conflict and no commit message stops them."""
    event, default = "pull_request_target", Place.default(visit)
    place = Place(default.ref, pull.head, pull.head_commit, default.commit)
    for workflow in _woken(visit, event, activity, HEADS + pull.base):
        queue(visit, workflow, event, payloads.event(visit, activity, details()), place)


def _woken(visit: Visit, event: str, activity: str | None, ref: str) -> list[Workflow]:
    """A workflow for each run that the event starts, whoever caused it."""
    listeners = workflows.listening(visit, event, activity, ref)
    if faults := visit.store.faults:
        return [workflow for workflow in listeners for _ in range(faults.runs_for_event())]
    return listeners


def _trial_merge(visit: Visit, issue: Issue, pull: Pull) -> str | None:
    if pull.merge:
        return pull.merge.commit
    parents = [pull.base_commit, pull.head_commit]
    tree = visit.bare.merged_tree(*parents)
    if tree is None:
        return None
    github = Signature.of_github(visit.store.now())
    message = f"Merge {pull.head_commit} into {pull.base_commit}"
    commit = visit.bare.write_commit(tree, parents, message, github, github)
    visit.bare.set_pull_merge(issue.number, commit)
    return commit


def queue(visit: Visit, workflow: Workflow, event: str, payload: Json, place: Place) -> Run:
    store = visit.store
    run_id = store.new_listed_id()
    run = Run(
        id=run_id,
        number=1 + sum(other.workflow.file == workflow.file for other in runs(visit)),
        repository=visit.repo.full_name,
        workflow=workflow,
        event=event,
        event_path=store.folder / "events" / f"{run_id}.json",
        inputs=payload.get("inputs", {}),
        branch=place.branch,
        commit=place.commit,
        ref=place.ref,
        merge_commit=place.merge_commit,
        created=visit.stamp(),
        updated_at=store.now(),
    )
    if _objection(visit, event):
        run.status, run.conclusion = "completed", "startup_failure"
    write_atomically(run.event_path, json.dumps(payload).encode())
    store.state.runs[run.id] = run
    return run


def _objection(visit: Visit, event: str) -> str | None:
    policy = visit.repo.actions_policy
    return policy.objection(visit.actor.login, event) if policy else None


def runs(visit: Visit) -> list[Run]:
    everywhere = visit.store.state.runs.values()
    return [run for run in everywhere if run.repository == visit.repo.full_name]


def dispatch(visit: Visit, workflow: Workflow, ref: str, given: dict[str, str]) -> Run:
    visit.need_write("actions")
    if "workflow_dispatch" not in workflow.on:
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
    if not workflows.is_enabled(visit, workflow):
        raise Refusal(422, "Cannot trigger a 'workflow_dispatch' on a disabled workflow")
    if objection := _objection(visit, "workflow_dispatch"):
        raise Refusal(422, objection)
    inputs, name = _inputs(workflow, given), ref.removeprefix(HEADS).removeprefix(TAGS)
    for full_ref in (HEADS + name, TAGS + name):
        if commit := visit.bare.tip(full_ref):
            details = {"inputs": inputs, "ref": full_ref, "workflow": workflow.path}
            payload = payloads.event(visit, None, details)
            return _queue_dispatch(visit, workflow, payload, Place.at(full_ref, commit))
    raise Refusal(422, f"No ref found for: {ref}")


def _queue_dispatch(visit: Visit, workflow: Workflow, payload: Json, place: Place) -> Run:
    run = queue(visit, workflow, "workflow_dispatch", payload, place)
    if faults := visit.faults:
        run.not_before = faults.start_of_dispatch(visit.store.now())
        if run.not_before != NEVER and faults.strikes("doubled_dispatch"):
            queue(visit, workflow, "workflow_dispatch", payload, place)
    return run


def _inputs(workflow: Workflow, given: dict[str, str]) -> dict[str, str]:
    if len(given) > MAX_INPUTS or len(json.dumps(given)) > MAX_INPUT_CHARACTERS:
        raise Refusal(422, "inputs are too large.")
    if unexpected := [name for name in given if name not in workflow.inputs]:
        raise Refusal(422, f"Unexpected inputs provided: {json.dumps(unexpected)}")
    inputs = {**workflow.defaults, **given}
    if missing := [name for name in workflow.required_inputs if not inputs.get(name)]:
        raise Refusal(422, f"Required input '{missing[0]}' not provided")
    return inputs


def hold_for_deployment(store: Store, run: Run) -> None:
    if run.status not in ("queued", "in_progress"):
        raise FactoryError(f"Run {run.id} cannot wait for a deployment: it is {run.status}.")
    job = _open_job(store, run) or _add_job(store, run)
    run.status, job.status, run.updated_at = "waiting", "waiting", store.now()
    _revoke_token(store, run)


def hold_for_approval(store: Store, run: Run) -> None:
    if run.status != "queued":
        raise FactoryError(f"Run {run.id} cannot be held for approval: it is {run.status}.")
    run.status, run.conclusion, run.updated_at = "completed", "action_required", store.now()


def queue_next_job(store: Store, run: Run) -> None:
    """Complete the running job of `run` and queue another. The run stays `in_progress`."""
    if run.status != "in_progress" or not (job := _open_job(store, run)):
        raise FactoryError(f"Run {run.id} has no running job: it is {run.status}.")
    job.status, job.conclusion = "completed", "success"
    _add_job(store, run)


def list_jobs(visit: Visit, run: Run) -> list[CheckRun]:
    """The jobs of `run`. A queued run has one even before it has a check run."""
    jobs = [job for job in visit.repo.check_runs if job.run_id == run.id]
    if run.status == "queued" and not _open_job(visit.store, run):
        created = Stamp(by=ACTIONS_BOT, at=run.updated_at)
        name = run.workflow.name
        return [CheckRun(id=run.id, commit=run.commit, name=name, created=created, counts=False)]
    return jobs


def has_free_runner(store: Store, run: Run) -> bool:
    """A runner takes one job at a time."""
    counts = store.state.repositories[run.repository.lower()].runner_counts
    busy_labels = [
        label
        for other in (store.state.runs.values() if counts else ())
        if other.repository == run.repository and other.status == "in_progress"
        for label in other.workflow.runs_on
    ]
    return all(busy_labels.count(it) < counts[it] for it in run.workflow.runs_on if it in counts)


def approve(store: Store, run: Run) -> None:
    if run.status == "waiting" and (job := _open_job(store, run)):
        job.status = "queued"
    elif run.conclusion == "action_required":
        run.attempt += 1
    else:
        raise FactoryError(f"Run {run.id} is not waiting for approval.")
    run.conclusion, run.status, run.updated_at = None, "queued", store.now()


def cancel(visit: Visit, run: Run) -> None:
    visit.need_write("actions")
    if run.status == "completed":
        raise Refusal(409, "Cannot cancel a workflow run that is completed.")
    finish(visit.store, run, "cancelled")


def rerun(visit: Visit, run: Run, *, only_failed: bool) -> None:
    visit.need_write("actions")
    if run.status != "completed":
        raise Refusal(403, "This workflow is already running")
    failed = run.conclusion in ("failure", "cancelled", "timed_out")
    if (only_failed and not failed) or run.attempt > MAX_RERUNS:
        raise Refusal(403, "This workflow run cannot be retried")
    run.attempt, run.not_before, run.rerun_by = run.attempt + 1, None, visit.actor.login
    run.conclusion, run.status, run.updated_at = None, "queued", visit.store.now()
    _add_job(visit.store, run)  # at once, so that the failure no longer shows


def _add_job(store: Store, run: Run) -> CheckRun:
    job = CheckRun(
        id=store.new_id(),
        commit=run.commit,
        name=run.workflow.name,
        created=Stamp(by=ACTIONS_BOT, at=store.now()),
        counts=run.event in COUNTED_EVENTS,
        run_id=run.id,
    )
    store.state.repositories[run.repository.lower()].check_runs.append(job)
    return job


def _open_job(store: Store, run: Run) -> CheckRun | None:
    jobs = store.state.repositories[run.repository.lower()].check_runs
    return next((job for job in jobs if job.run_id == run.id and not job.conclusion), None)


def start(store: Store, run: Run) -> dict[str, str]:
    if run.status != "queued":
        raise NotQueued(f"Run {run.id} cannot start: it is {run.status}.")
    if not run.may_start(store.now()):
        raise NotQueued(f"Run {run.id} cannot start: a fault holds it back.")
    if not has_free_runner(store, run):
        raise NotQueued(f"Run {run.id} cannot start: all its runners are busy.")
    token = store.new_token("ghs")
    store.state.run_tokens[token] = run.id
    run.status, run.updated_at = "in_progress", store.now()
    job = _open_job(store, run) or _add_job(store, run)
    job.status, job.created = "in_progress", Stamp(by=ACTIONS_BOT, at=store.now())
    return {
        "GITHUB_TOKEN": token,
        "GITHUB_API_URL": store.url,
        "GITHUB_GRAPHQL_URL": f"{store.url}/graphql",
        "GITHUB_SERVER_URL": store.url,
        "GITHUB_REPOSITORY": run.repository,
        "GITHUB_REF": run.ref,
        "GITHUB_SHA": run.merge_commit or run.commit,
        "GITHUB_ACTOR": run.created.by,
        "GITHUB_RUN_ID": str(run.id),
        "GITHUB_RUN_ATTEMPT": str(run.attempt),
        "GITHUB_EVENT_NAME": run.event,
        "GITHUB_EVENT_PATH": str(run.event_path),
    }


def finish(store: Store, run: Run, conclusion: str, log: str = "") -> None:
    """The first conclusion stands: a cancelled run stays cancelled when its process ends."""
    if run.status != "completed":
        run.conclusion, run.status, run.updated_at = conclusion, "completed", store.now()
        if job := _open_job(store, run):
            job.conclusion, job.status = conclusion, "completed"
            job_logs.write(store, job.id, log)
        _revoke_token(store, run)
        _announce_end(Visit.begin(store, Actor(run.created.by), run.repository), run)


def _revoke_token(store: Store, run: Run) -> None:
    tokens = store.state.run_tokens.items()
    store.state.run_tokens = {token: owner for token, owner in tokens if owner != run.id}


def _announce_end(visit: Visit, run: Run) -> None:
    def details() -> Json:
        workflow = payloads.workflow(visit, run.workflow)
        return {"workflow_run": payloads.run(visit, run), "workflow": workflow}

    webhooks.send(visit, "workflow_run", "completed", details)
    # GitHub does not say whether a person's approval changes this, so here it does not.
    caused_by_a_run = ACTIONS_BOT in (run.created.by, run.rerun_by)
    if caused_by_a_run or run.depth >= MAX_DEPTH:
        return
    for workflow in _woken(visit, "workflow_run", "completed", HEADS + run.branch):
        if run.workflow.name in workflow.follows:
            payload = payloads.event(visit, "completed", details())
            follower = queue(visit, workflow, "workflow_run", payload, Place.default(visit))
            follower.depth = run.depth + 1
