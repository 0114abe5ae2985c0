"""Which events start a runner, by the `if` of the workflows that `init` writes."""

import pytest

from bot.github.workflows import RELAY, WAKE, WATCHDOG, WORK
from tests.stories.installed_workflows import has_second_tick, starts_a_runner

PERSON = {"login": "maintainer", "type": "User"}
FACTORY = {"login": "factory[bot]", "type": "Bot"}
OTHER_BOT = {"login": "other[bot]", "type": "Bot"}


def starts(file, event, sender=OTHER_BOT, **fields):
    repository = {"full_name": "o/r", "default_branch": "main"}
    payload = {"repository": repository, "sender": sender, **fields}
    return starts_a_runner(file, event, payload, "refs/heads/main")


@pytest.mark.parametrize(
    ("state", "context", "tips", "wakes"),
    [
        ("success", "deploy", {"factory/task-2": "a"}, True),
        ("error", "deploy", {f"b{n}": "b" for n in range(9)} | {"factory/task-2": "a"}, True),
        ("pending", "deploy", {"factory/task-2": "a"}, False),
        ("success", "factory/qa", {"factory/task-2": "a"}, False),
        ("success", "deploy", {"factory/task-2": "b", "main": "a"}, False),
        ("success", "deploy", {}, False),
    ],
)
def test_a_status_wakes_when_it_is_final_and_on_a_tip_of_the_factory(state, context, tips, wakes):
    branches = [{"name": name, "commit": {"sha": sha}} for name, sha in tips.items()]
    assert starts(WAKE, "status", sha="a", state=state, context=context, branches=branches) == wakes


@pytest.mark.parametrize(
    ("branch", "wakes"), [("factory/task-2", True), ("main", False), (None, False)]
)
def test_a_check_suite_wakes_on_a_branch_of_the_factory(branch, wakes):
    assert starts(WAKE, "check_suite", check_suite={"head_branch": branch}) == wakes


@pytest.mark.parametrize(
    ("sender", "label", "on", "state", "wakes"),
    [
        (PERSON, "hold", "factory:go", "open", True),
        (PERSON, "factory:needs-human", "factory:task", "open", True),
        (OTHER_BOT, "blocked", "factory:task", "open", True),
        (FACTORY, "factory:needs-human", "factory:go", "open", False),
        (PERSON, "hold", "bug", "open", False),
        (OTHER_BOT, "released", "factory:task", "closed", False),
    ],
)
def test_a_label_wakes_on_an_open_goal_or_task(sender, label, on, state, wakes):
    issue = {"state": state, "labels": [{"name": on}], "body": None}
    assert starts(WAKE, "issues", sender, label={"name": label}, issue=issue) == wakes


@pytest.mark.parametrize(
    ("sender", "branch", "state", "wakes"),
    [
        (PERSON, "factory/task-2", "open", True),
        (OTHER_BOT, "factory/task-2", "open", True),
        (FACTORY, "factory/task-2", "open", False),
        (PERSON, "topic", "open", False),
        (OTHER_BOT, "factory/task-2", "closed", False),
    ],
)
def test_the_relay_passes_on_labels_of_open_factory_pull_requests(sender, branch, state, wakes):
    pull = {"state": state, "user": FACTORY, "head": {"ref": branch, "repo": {"full_name": "o/r"}}}
    assert starts(RELAY, "pull_request", sender, label={"name": "wip"}, pull_request=pull) == wakes


@pytest.mark.parametrize(
    ("file", "after"),
    [(WORK, ["failure", "cancelled"]), (WAKE, ["failure"]), (RELAY, []), (WATCHDOG, [])],
)
def test_a_second_tick_follows_only_a_job_that_did_not_end_well(file, after):
    endings = ("success", "skipped", "failure", "cancelled")
    assert [it for it in endings if has_second_tick(file, it)] == after
