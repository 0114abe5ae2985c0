"""app.yml asks for what the code's calls need, and for nothing more."""

import re
from datetime import timedelta

from bot.app.events import EVENTS
from bot.app.manifest import Manifest
from bot.github import workflows
from tests.stories.scripted import rejects, stories

# By the start of a path below the repository. A GET needs read access, and all else write.
PERMISSION_OF_PATH = {
    r"/actions/(runs|workflows)": "actions",
    r"/rules/": "metadata",
    r"/collaborators/[^/]+/permission": "metadata",
    r"/git/refs?/": "contents",
    r"/issues": "issues",
    r"/pulls/\d+/merge": "contents",
    r"/pulls": "pull_requests",
    r"/statuses/": "statuses",
}
PERMISSION_OF_FIELD = {
    "contexts": "checks",
    "issues": "issues",
    "refs": "contents",
    "pullRequest": "pull_requests",
}
PERMISSION_OF_EVENT = {
    "issues": "issues",
    "issue_comment": "issues",
    "issue_dependencies": "issues",
    "sub_issues": "issues",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "push": "contents",
    "status": "statuses",
    "check_suite": "checks",
    "workflow_run": "actions",
}
APP = Manifest.shipped()


def needs(call):
    if call.path == "/graphql":
        fields = set(re.findall(r"(\w+)\(", call.request_body["query"]))
        return {(PERMISSION_OF_FIELD[it], "read") for it in fields & PERMISSION_OF_FIELD.keys()}
    path = call.path.removeprefix("/repos/owner/project")
    for start, permission in PERMISSION_OF_PATH.items():
        if re.match(start, path):
            return {(permission, "read" if call.method == "GET" else "write")}
    raise AssertionError(f"Which permission does {call.method} {path} need? Add it to the table.")


def test_the_app_has_exactly_the_permissions_that_its_calls_need(factory):
    calls = []
    factory.hub.observers.append(calls.append)
    factory.configure(max_bounces=1)
    goal = factory.label_goal(
        stories("a", "b: a"), qa={"a": [rejects("Wrong.")]}, until=lambda _: factory.ledger.jobs
    )
    factory.watchdog(after=timedelta(seconds=1))
    goal.relabel()
    assert goal.done

    needed = {need for it in calls if it.login == "github-actions[bot]" for need in needs(it)}
    least = dict(sorted(needed))  # "write" sorts after "read", and includes it
    assert least == APP.default_permissions
    factory.expect("sent back too many times")


def test_the_app_may_do_what_the_workflows_may():
    of_workflows = {name.replace("-", "_"): level for name, level in workflows.PERMISSIONS.items()}
    assert APP.default_permissions == of_workflows | {"metadata": "read"}  # every token has that


def test_the_app_subscribes_to_the_events_that_the_server_reads_and_may_see_them():
    assert set(APP.default_events) == set(EVENTS)
    assert {PERMISSION_OF_EVENT[it] for it in APP.default_events} <= set(APP.default_permissions)
