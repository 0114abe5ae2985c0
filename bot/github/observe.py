"""Read GitHub into a Snapshot."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from http import HTTPStatus

from bot.config import CONFIG_PATH, Config, KeyLines, key_lines, parse_config
from bot.core.model.events import (
    Event,
    GoalSubmitted,
    JobFinished,
    RunnerArrived,
    RunResumed,
    WriteDone,
)
from bot.core.model.jobs.review import Reviewed
from bot.core.model.ledger import Ledger
from bot.core.model.outbox import Key
from bot.core.model.progress import Progress
from bot.core.model.results import Result
from bot.core.model.snapshot import (
    Base,
    BrokenConfig,
    Drift,
    PullRequest,
    Settings,
    Snapshot,
)
from bot.core.model.writes import OpenGoal, OpenPullRequest
from bot.errors import BadInput
from bot.github import goal_reader, queries, workflows
from bot.github.batches import Part, ask
from bot.github.ci import has_ci, without_ignored
from bot.github.client import Client, Refusal
from bot.github.errands import Elsewhere, listen_elsewhere
from bot.github.fingerprints import Fingerprints
from bot.github.goal_reader import Goals
from bot.github.history import drift_of, lost_among
from bot.github.nodes import RepositoryNode
from bot.github.pull_requests import (
    base_of,
    ejection_of,
    gone_from_the_queue,
    in_full,
    landed_ci_of,
    landings,
    pull_request_of,
)
from bot.github.reading import Reader, watched_pull_requests
from bot.github.rules import rules_of
from bot.github.trust import Trust


class Resting(Enum):
    """What is done about the goals that only wait."""

    SKIP = auto()  # what a person does to one raises an event, and so a tick of its own
    PROBE = auto()
    READ = auto()


def observe(
    client: Client,
    ledger: Ledger,
    events: Sequence[Event] = (),
    *,
    resting: Resting = Resting.READ,
    check_runs: bool = False,
    summary_of: Callable[[int], Progress] | None = None,
) -> Snapshot:
    """Read what the ledger knows of, and what it is about to learn of from `events`.

    With `summary_of`, which gives that of a finished goal, comments elsewhere are looked for too.
    """
    awake = _awake(ledger, events, resting)
    asleep = [goal for goal in ledger.goals.values() if goal.number not in awake]
    probed = asleep if resting is Resting.PROBE else []
    has_pulls = any(_pull_requests(number, ledger, events) for number in {*ledger.goals, *awake})
    merging, landed = _being_merged(ledger), landings(ledger)
    answers = ask(
        client,
        [
            *_parts(awake, ledger, events),
            *merging.values(),
            *landed.values(),
            *([queries.late_reviews()] if summary_of else []),
            *(it for goal in probed for it in goal_reader.stamps_for(goal)),
        ],
        also=queries.ground(with_checks=has_pulls or ledger.red_base is not None),
    )
    repository = RepositoryNode.model_validate(answers)
    base, config, config_lines = _ground(client, repository)
    sound = (ledger.last_config or Config()) if isinstance(config, BrokenConfig) else config
    branches = _branches(client, repository)
    # The branch in the way halts every goal, so its going has to wake them.
    ground = f"{repository.config and repository.config.oid} {repository.in_the_way}"
    fingerprints = Fingerprints(ledger, ground, base, branches, client.clock.now())
    trust = Trust(client, sound.trusted_bots)
    reader = Reader(client, trust, ledger, repository.name_with_owner, fingerprints)

    labelled = repository.issues.nodes
    if resting is not Resting.SKIP:
        labelled = queries.whole(client, queries.LABELLED, repository.issues)
    more = [goal.number for goal in probed if goal_reader.has_stirred(goal, answers, reader)]
    more += goal_reader.newly_labelled(labelled, {*ledger.goals, *awake}, reader)
    elsewhere = Elsewhere({}, {})
    if summary_of:
        spoken_for = {*awake, *more, *_sub_issues(ledger)}
        elsewhere = listen_elsewhere(reader, answers["lateReviews"], summary_of, spoken_for)
    more += (n for n in elsewhere.on_merged_work if n not in (*awake, *more))
    answers |= ask(
        client,
        [
            *_parts(more, ledger, events),
            *(
                it
                for n, errand in elsewhere.errands.items()
                for it in goal_reader.parts_for(n, errand, ())
            ),
        ],
    )
    goals, records = Goals(), ledger.goals | elsewhere.errands
    for number in (*awake, *more, *elsewhere.errands):
        goals.add(
            number, records.get(number), _pull_requests(number, ledger, events), answers, reader
        )
    goals.add_comments(elsewhere.on_merged_work)

    tested_on = dict(_reviewed_heads(ledger, events))
    reviewed = [
        it for it in goals.pulls.values() if it.state == "OPEN" and it.head_ref_oid in tested_on
    ]
    bases = {it.base_ref_name for it in reviewed}
    # A tick that an event has woken looks afresh: a person may just have changed something.
    settings = _settings(client, repository, bases, Settings() if check_runs else ledger.settings)
    pulls = {number: pull_request_of(client, node) for number, node in goals.pulls.items()}
    for node in reviewed:
        pulls[node.number] = in_full(client, node.number, pulls[node.number], settings)
    for number in gone_from_the_queue(ledger, pulls):
        pulls[number] = replace(pulls[number], ejection=ejection_of(client, number, sound))
    tips = {**branches, base.branch: base}
    may_drift = [
        (it.base_ref_name, tested_on[it.head_ref_oid])
        for it in reviewed
        if not it.is_in_merge_queue and (it.is_merge_queue_enabled or sound.busy_base != "ask")
    ]
    completed_runs = _read_completed_runs(client, ledger) if check_runs else {}
    return Snapshot(
        base=replace(base, ci=without_ignored(base.ci, sound)),
        config=config,
        config_lines=config_lines,
        goals={number: it for number, it in goals.issues.items() if not it.orphaned},
        orphans=tuple(number for number, it in goals.issues.items() if it.orphaned),
        unreadable=goals.unreadable,
        resting=frozenset(goal.number for goal in asleep) - set(more),
        pull_requests={n: replace(it, ci=without_ignored(it.ci, sound)) for n, it in pulls.items()},
        errands=elsewhere.errands,
        landed_ci={
            n: ci
            for n, it in landed.items()
            if (ci := landed_ci_of(client, answers[it.alias], sound))
        },
        branches=branches,
        unstacked=frozenset(
            n for n, it in merging.items() if answers[it.alias] == {"totalCount": 0}
        ),
        has_branch_in_the_way=repository.in_the_way is not None,
        lost_commits=lost_among(client, _doubts(ledger, goals, pulls, tips, repository)),
        drifts=_drifts(client, may_drift, tips),
        settings=settings,
        ended_runs=frozenset(run_id for run_id, is_held in completed_runs.items() if not is_held),
        held_runs=frozenset(run_id for run_id, is_held in completed_runs.items() if is_held),
    )


def _awake(ledger: Ledger, events: Sequence[Event], resting: Resting) -> list[int]:
    """The goals that are read in any case."""
    named = {number for number, goal in ledger.goals.items() if not goal.resting_on}
    named.update(_opened(ledger, events))
    for event in events:
        if isinstance(event, GoalSubmitted):
            named.add(event.number)
        elif isinstance(event, RunResumed):
            resting = Resting.READ
        elif isinstance(event, JobFinished):  # one that has lost its claim may have pushed
            named |= {
                goal.number
                for goal in ledger.goals.values()
                if any(task.branch.name in event.pushed for task in goal.tasks.values())
            }
        elif not isinstance(event, RunnerArrived) and event.goal in ledger.goals:
            named.add(event.goal)
    return sorted({*named, *ledger.goals} if resting is Resting.READ else named)


def _opened(ledger: Ledger, events: Sequence[Event]) -> Iterator[int]:
    """The goals that the factory has opened, and has yet to take up."""
    for goal in ledger.goals.values():
        yield from filter(None, map(goal.outbox.receipt, goal.openings))
    yield from (
        it.receipt for it in events if isinstance(it, WriteDone) and isinstance(it.write, OpenGoal)
    )


def _sub_issues(ledger: Ledger) -> Iterator[int]:
    """Also those that are no tasks yet."""
    for goal in ledger.goals.values():
        keys = (key for key in goal.outbox.writes if key.startswith(Key.SUB_ISSUE))
        yield from filter(None, map(goal.outbox.receipt, keys))


def _parts(numbers: Iterable[int], ledger: Ledger, events: Sequence[Event]) -> list[Part]:
    return [
        part
        for n in numbers
        for part in goal_reader.parts_for(n, ledger.goals.get(n), _pull_requests(n, ledger, events))
    ]


def _being_merged(ledger: Ledger) -> dict[str, Part]:
    """Their branches are about to go. To ask now what is based on one saves a request."""
    return {
        task.branch.name: queries.based_on(task.number, task.branch.name)
        for goal in ledger.goals.values()
        for task in goal.tasks.values()
        if goal.outbox.claim_on(Key.merge(task.number))
    }


def _pull_requests(number: int, ledger: Ledger, events: Sequence[Event]) -> list[int]:
    known = watched_pull_requests(ledger.goals[number]) if number in ledger.goals else []
    opened = [
        it.receipt
        for it in events
        if isinstance(it, WriteDone) and isinstance(it.write, OpenPullRequest) and it.goal == number
    ]
    return list(dict.fromkeys([*known, *opened]))


def _doubts(
    ledger: Ledger,
    goals: Goals,
    pulls: Mapping[int, PullRequest],
    tips: Mapping[str, Base],
    repository: RepositoryNode,
) -> Iterator[tuple[str, str]]:
    """The commits that work rests on, unless they are at the tip of their branch or next to it."""
    default = repository.default_branch_ref
    near = [(default.name, it.oid) for it in default.target.parents.nodes] if default else []
    near += ((name, it.commit) for name, it in tips.items())
    seen = [it for n in goals.issues if n in ledger.goals for it in ledger.goals[n].seen.items()]
    seen += ((it.landed.branch, it.landed.commit) for it in pulls.values() if it.landed)
    return (it for it in seen if it not in near and it[0] in tips)


def _drifts(
    client: Client, tested_on: Iterable[tuple[str, str | None]], tips: Mapping[str, Base]
) -> dict[tuple[str, str], Drift]:
    return {
        (branch, commit): drift
        for branch, commit in dict.fromkeys(tested_on)
        if commit and branch in tips and commit != tips[branch].commit
        if (drift := drift_of(client, tips[branch].commit, commit))
    }


def _branches(client: Client, repository: RepositoryNode) -> dict[str, Base]:
    found = queries.whole(client, queries.BRANCHES, repository.refs)
    targets = {(it.prefix + it.name).removeprefix("refs/heads/"): it.target for it in found}
    return {name: base_of(client, name, target) for name, target in targets.items()}


def _settings(
    client: Client, repository: RepositoryNode, bases: set[str], known: Settings
) -> Settings:
    now = client.clock.now()
    if not bases:
        return Settings()
    if known.is_fresh(now) and bases <= known.rules.keys():
        return known
    return Settings(
        {it: rules_of(client, repository, it) for it in sorted(bases)}, has_ci(client), now
    )


def _reviewed_heads(ledger: Ledger, events: Sequence[Event]) -> Iterator[tuple[str, str | None]]:
    """Each with the commit that it was tested on. No other could land, or is worth a request."""
    tasks = (task for goal in ledger.goals.values() for task in goal.tasks.values())
    results: list[Result] = [
        task.last_review.report
        for task in tasks
        if task.last_review and task.last_review.report.approved
    ]
    results += (item.result for item in events if isinstance(item, JobFinished))
    checks = (it.merge_check for it in results if isinstance(it, Reviewed))
    return ((it.head, it.base_commit) for it in checks)


def _ground(
    client: Client, repository: RepositoryNode
) -> tuple[Base, Config | BrokenConfig, tuple[KeyLines, ...]]:
    branch, file = repository.default_branch_ref, repository.config
    if branch is None:
        return Base("", "", ""), BrokenConfig("The repository has no commit yet."), ()
    base = base_of(client, branch.name, branch.target)
    content: str | bytes | None = file.text if file else None
    try:
        if file and file.text is None:  # GraphQL takes UTF-16 for binary
            entry = client.get(f"/contents/{CONFIG_PATH}", ref=branch.target.oid)
            if not isinstance(entry, dict) or entry.get("encoding") != "base64":
                raise BadInput(f"{CONFIG_PATH} is too large to read, or is no plain file.")
            content = base64.b64decode(entry["content"])
        return base, parse_config(content), key_lines(content)
    except BadInput as error:
        return base, BrokenConfig(str(error)), ()


def _read_completed_runs(client: Client, ledger: Ledger) -> dict[int, bool]:
    """For each completed run that a job relies on, whether it is only held for approval."""
    run_ids = set(filter(None, map(ledger.run_of, ledger.jobs.values())))
    path = f"/actions/workflows/{workflows.WORK}/runs"
    listed = client.get(path, status="in_progress", per_page=100) if len(run_ids) > 1 else {}
    completed_runs = {}
    for run_id in sorted(run_ids - {run["id"] for run in listed.get("workflow_runs", ())}):
        try:
            run = client.get(f"/actions/runs/{run_id}")
        except Refusal as refusal:
            # Deleted, or too new to show: the job's deadline will tell which.
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
            continue
        is_held = "action_required" in (run["status"], run["conclusion"])
        if is_held or run["status"] == "completed":
            completed_runs[run_id] = is_held
    return completed_runs
