"""What a person can do to a run, an issue or a repository while a bot relies on it."""

import pytest

from bot.errors import BadInput
from bot.github.auth import App
from bot.hub import Hub
from tests.support.hub import Caller


def test_any_finished_run_can_be_run_again(site, me):
    site.bot()
    (run,) = site.hub.runs(site.name)
    rerun = f"/actions/runs/{run.id}/rerun"
    assert me.status("POST", rerun) == 403
    site.hub.finish_run(run.id, "success")

    assert me.status("POST", f"{rerun}-failed-jobs") == 403
    assert me.status("POST", rerun) == 201
    assert site.hub.start_run(run.id)["GITHUB_RUN_ATTEMPT"] == "2"


def test_a_deleted_issue_takes_its_links_and_its_number_along(site, me):
    parent = me.open_issue()
    doomed = me.open_issue(parent_issue_id=parent["id"])
    me.open_issue(parent_issue_id=doomed["id"])
    me.do("POST", "/issues/3/dependencies/blocked_by", issue_id=doomed["id"])

    site.hub.delete_issue(site.name, 2)

    assert me.status("GET", "/issues/2") == 410
    assert me.ask("issue(number: 2) { title }")["errors"][0]["type"] == "NOT_FOUND"
    assert me.get("/issues/1/sub_issues") == me.get("/issues/3/dependencies/blocked_by") == []
    added = "itemTypes: [SUB_ISSUE_ADDED_EVENT], first: 9"
    nodes = "nodes { ... on SubIssueAddedEvent { subIssue { number } } }"
    timeline = me.read(f"issue(number: 1) {{ timelineItems({added}) {{ {nodes} }} }}")
    assert timeline["issue"]["timelineItems"]["nodes"] == [{"subIssue": None}]
    assert me.open_issue()["number"] == 4
    with pytest.raises(BadInput, match="no issue 2"):
        site.hub.delete_issue(site.name, 2)


def test_a_renamed_repository_still_answers_to_its_old_name(site):
    bot, old, new = site.bot(), site.name, f"{site.name}-renamed"
    site.commit("topic", {"new.txt": "new\n"}, into=site.clone)

    site.hub.rename_repository(old, new)

    read, write = bot.request("GET", "/labels/a%2Fb", page=2), bot.request("POST", "/issues")
    assert (read.status_code, write.status_code) == (301, 307)
    assert read.headers["location"] == f"{site.url}/repos/{new}/labels/a%2Fb?page=2"
    assert bot.status("POST", write.headers["location"], title="One") == 201
    query = f'{{ repository(owner: "owner", name: "{old[6:]}") {{ nameWithOwner }} }}'
    assert bot.graphql(query)["data"]["repository"]["nameWithOwner"] == new
    bot.git("push", "topic")
    assert site.tip("topic")
    assert site.hub.runs(old) == site.hub.runs(new) != []
    assert Hub(site.hub_folder, site.clock).add_repository(new).git_dir == site.repo.git_dir


def test_an_installations_token_outlives_a_rename(site):
    app = site.hub.add_app("Renamed", {"issues": "write"})
    site.hub.install_app(app, site.name)
    token = App(site.url, app.id, app.pem, site.clock).token_for(site.name)()

    site.hub.rename_repository(site.name, new := f"{site.name}-renamed")

    assert Caller(site, token).status("POST", f"{site.url}/repos/{new}/issues", title="One") == 201


@pytest.mark.parametrize("new", ["owner/project", "other/name", "nonsense"])
def test_a_name_that_is_taken_or_anothers_is_refused(site, new):
    with pytest.raises(BadInput):
        site.hub.rename_repository(site.name, new)
