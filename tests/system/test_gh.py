"""GitHub's own client against the hub."""

import json

import pytest

from tests.support.cli import finish, start
from tests.support.hub import open_site


@pytest.fixture
def site(tmp_path):
    with open_site(tmp_path) as site:
        yield site


@pytest.fixture
def gh(tool, site):
    env = {
        "GH_ENTERPRISE_TOKEN": site.maintainer.token,  # what gh sends to any host but github.com
        "GH_HOST": site.url.removeprefix("http://"),
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GH_TELEMETRY": "false",
    }

    def gh(path, *options):
        # Given a path alone, gh would use HTTPS.
        url = f"{site.url}/repos/{site.name}/{path}"
        return finish(start("api", url, *options, env=env, program=tool("gh")), seconds=60)

    return gh


def answer_of(ended):
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout or "null")


def test_gh_opens_and_labels_a_goal_comments_and_dispatches_a_workflow(site, gh):
    events = {"issues": ["labeled"], "issue_comment": [], "workflow_dispatch": []}
    site.workflow("factory.yml", on=events, inputs=["goal"])

    answer_of(gh("labels", "-f", "name=factory:go", "-f", "color=0e8a16"))
    goal = answer_of(gh("issues", "-f", "title=Export orders"))["number"]
    answer_of(gh(f"issues/{goal}/labels", "-f", "labels[]=factory:go"))
    answer_of(gh(f"issues/{goal}/comments", "-f", "body=As CSV, please"))
    dispatches = "actions/workflows/factory.yml/dispatches"
    answer_of(gh(dispatches, "-f", "ref=main", "-f", f"inputs[goal]={goal}"))

    labelled, commented, dispatched = site.queued()
    assert labelled.payload["label"]["name"] == "factory:go"
    assert labelled.payload["sender"]["login"] == "maintainer"
    assert commented.payload["comment"]["body"] == "As CSV, please"
    assert (dispatched.event, dispatched.inputs) == ("workflow_dispatch", {"goal": str(goal)})


def test_gh_follows_the_hubs_pages_and_understands_its_refusals(site, gh):
    for title in "abc":
        site.maintainer.open_issue(title)

    listed = gh("issues?per_page=2", "--paginate", "--jq", ".[].title")
    assert listed.stdout.split() == ["c", "b", "a"]
    refused = gh("issues/9")
    assert (refused.returncode, refused.stderr.strip()) == (1, "gh: Not Found (HTTP 404)")
