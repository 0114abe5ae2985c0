"""Probes that need a GitHub App which is installed on the scratch repository."""

import os
import time

from bot.clock import SystemClock
from bot.git import GitFailed, Remote
from bot.github import queries
from bot.github.apply import ENQUEUE
from bot.github.auth import REPLICATION_TIME, App
from bot.github.batches import about_repository
from bot.github.client import Client, Refusal
from bot.github.workflows import APP_ID, APP_PRIVATE_KEY
from tests.live.probes import Unsupported, eventually
from tests.live.scratch import MARK

QUEUE_BRANCH, ENTRY_BRANCH = "live-test/queue", "live-test/entry"
# The merge group never gets this status, so the entry stays in the queue.
REQUIRED_CHECK = "live-test/required"
QUEUE_RULES = [
    {
        "type": "merge_queue",
        "parameters": {
            "merge_method": "SQUASH",
            "grouping_strategy": "ALLGREEN",
            "check_response_timeout_minutes": 60,
            "max_entries_to_build": 1,
            "max_entries_to_merge": 1,
            "min_entries_to_merge": 1,
            "min_entries_to_merge_wait_minutes": 0,
        },
    },
    {
        "type": "required_status_checks",
        "parameters": {
            "required_status_checks": [{"context": REQUIRED_CHECK}],
            "strict_required_status_checks_policy": False,
        },
    },
]


def probe_token_replication(scratch):
    """The API and git accept an App's token once it is 15 seconds old."""
    token = _create_token_source(scratch)()  # a plain string, so that nothing is retried
    start, limit = time.monotonic(), REPLICATION_TIME.total_seconds()
    client, remote = (
        _create_client(scratch, lambda: token),
        Remote(scratch.remote.url, lambda: token),
    )
    rejection_ages = []
    while (age := time.monotonic() - start) < limit + 5:
        try:
            client.get(f"/git/ref/heads/{scratch.branch}")
            scratch.git_dir.remote_tip(remote, "HEAD")
        except (Refusal, GitFailed) as error:
            if age >= limit:
                raise AssertionError(f"Rejected after {age:.1f} seconds: {error}") from error
            rejection_ages.append(age)
        time.sleep(1)
    return f"Last rejected after {rejection_ages[-1]:.1f} seconds." if rejection_ages else None


def probe_merge_queue(scratch):
    """An App enqueues with `enqueuePullRequest`, only once and only the expected head."""
    app = _create_client(scratch, _create_token_source(scratch))
    base = scratch.git("rev-parse", "HEAD")
    head = scratch.commit("enter the merge queue", {"queued.txt": ""})
    scratch.push(f"{base}:refs/heads/{QUEUE_BRANCH}", f"{head}:refs/heads/{ENTRY_BRANCH}")
    try:
        scratch.add_ruleset(QUEUE_BRANCH, QUEUE_RULES)
    except Refusal as refusal:
        raise Unsupported(f"This repository cannot have a merge queue. {refusal}") from refusal
    scratch.client.write("POST", f"/statuses/{head}", state="success", context=REQUIRED_CHECK)
    title = f"{MARK}: a merge queue entry"
    pull = app.write("POST", "/pulls", title=title, head=ENTRY_BRANCH, base=QUEUE_BRANCH)
    query = about_repository(f"pullRequest(number: {pull['number']}) {{ isInMergeQueue }}")

    def get_enqueue_error(expected_head):
        try:
            app.mutate(ENQUEUE, id=pull["node_id"], head=expected_head)
        except Refusal as refusal:
            return str(refusal)
        return None

    def is_queued():
        return app.query(query)["pullRequest"]["isInMergeQueue"]

    eventually(lambda: app.get(f"/pulls/{pull['number']}")["mergeable"])
    assert get_enqueue_error(base), "GitHub accepted a stale `expectedHeadOid`."
    error = get_enqueue_error(head)
    assert error is None, error
    eventually(is_queued)
    error = get_enqueue_error(head)
    assert error is None or "already in the queue" in error, error
    app.mutate(queries.DEQUEUE, id=pull["node_id"])
    eventually(lambda: not is_queued())


def _create_token_source(scratch):
    if not (app := App.from_environment(os.environ, SystemClock())):
        raise Unsupported(f"It needs an App: set {APP_ID} and {APP_PRIVATE_KEY}.")
    return app.token_for(scratch.client.repository)


def _create_client(scratch, token):
    return Client(scratch.client.root, scratch.client.repository, token, SystemClock())
