import pytest

from bot.errors import BadInput


def numbers(issues):
    return [issue["number"] for issue in issues]


def test_links_take_an_issues_id_and_not_its_number(me):
    _, child = me.open_issue(), me.open_issue()

    assert me.status("POST", "/issues/1/sub_issues", sub_issue_id=child["number"]) == 404
    assert me.status("POST", "/issues/1/sub_issues", sub_issue_id=child["id"]) == 201
    assert numbers(me.get("/issues/1/sub_issues")) == [2]


def test_an_issue_has_one_parent_which_is_not_below_it(me):
    first, _ = me.open_issue(), me.open_issue()
    child = me.open_issue(parent_issue_id=first["id"])["id"]

    assert me.status("POST", "/issues/3/sub_issues", sub_issue_id=first["id"]) == 422
    assert me.status("POST", "/issues/2/sub_issues", sub_issue_id=child) == 422
    me.do("POST", "/issues/2/sub_issues", sub_issue_id=child, replace_parent=True)
    assert me.get("/issues/1/sub_issues") == []


def test_a_ninth_level_is_refused_and_leaves_no_issue_behind(me):
    issue = me.open_issue()
    for _ in range(7):
        issue = me.open_issue(parent_issue_id=issue["id"])

    assert me.status("POST", "/issues", title="Deep", parent_issue_id=issue["id"]) == 422
    assert len(me.get("/issues")) == 8


def test_a_repeated_or_circular_dependency_is_refused(me):
    first, second = me.open_issue()["id"], me.open_issue()["id"]
    me.do("POST", "/issues/2/dependencies/blocked_by", issue_id=first)

    assert me.status("POST", "/issues/2/dependencies/blocked_by", issue_id=first) == 422
    assert me.status("POST", "/issues/1/dependencies/blocked_by", issue_id=second) == 422
    me.do("DELETE", f"/issues/2/dependencies/blocked_by/{first}")
    assert me.get("/issues/2/dependencies/blocked_by") == []


def test_lists_come_in_linked_pages_of_30_and_at_most_100(me):
    parent = me.open_issue()["id"]
    for _ in range(100):
        me.open_issue(parent_issue_id=parent)

    assert me.status("POST", "/issues", title="One too many", parent_issue_id=parent) == 422
    assert numbers(me.get("/issues")) == list(range(101, 71, -1))
    last = me.request("GET", me.request("GET", "/issues", per_page=500).links["next"]["url"])
    assert (numbers(last.json()), set(last.links)) == ([1], {"prev", "first"})


def test_the_issue_list_has_pull_requests_and_hides_what_is_closed(me):
    me.open_issue(labels=["a", "b"])
    me.open_issue(labels=["a"])
    me.open_pull()
    assert me.do("PATCH", "/issues/2", state="closed")["state_reason"] == "completed"

    assert ["pull_request" in issue for issue in me.get("/issues")] == [True, False]
    assert numbers(me.get("/issues", state="all", labels="A,b")) == [1]


def test_texts_have_size_limits(me):
    me.open_issue("x" * 256, body="x" * 65_536)

    assert me.status("POST", "/issues", title="x" * 257) == 422
    assert me.status("POST", "/issues", title=" ") == 422
    assert me.status("PATCH", "/issues/1", body="x" * 65_537) == 422
    assert me.status("POST", "/issues/1/comments", body="x" * 65_537) == 422
    assert me.status("POST", "/issues/1/labels", labels=["x" * 51]) == 422


def test_removing_an_absent_label_is_not_found(me):
    me.open_issue(labels=["factory:go"])

    assert me.do("DELETE", "/issues/1/labels/factory%3Ago") == []
    assert me.status("DELETE", "/issues/1/labels/factory%3Ago") == 404


def test_a_stranger_may_open_and_comment_but_not_steer(site, me):
    stranger = site.user("stranger")
    me.open_issue()
    theirs = stranger.do("POST", "/issues/1/comments", body="Hello")["id"]
    mine = me.do("POST", "/issues/1/comments", body="Hello")["id"]

    assert stranger.open_issue(labels=["factory:go"])["labels"] == []
    assert stranger.status("PATCH", "/issues/2", body="Their own") == 200
    assert stranger.status("POST", "/issues/2/labels", labels=["factory:go"]) == 403
    assert stranger.status("PATCH", "/issues/1", state="closed") == 403
    assert stranger.status("DELETE", f"/issues/comments/{mine}") == 403
    assert me.status("PATCH", f"/issues/comments/{theirs}", body="Edited") == 200


def test_a_triager_can_label_yet_counts_as_a_reader(site, me):
    me.open_issue()
    permission = me.get("/collaborators/triager/permission")

    assert site.user("triager").status("POST", "/issues/1/labels", labels=["go"]) == 200
    assert (permission["permission"], permission["role_name"]) == ("read", "triage")


def test_writing_needs_a_token_with_the_permission_for_this_repository(site):
    forged, elsewhere = site.user(None), site.another().bot()
    forged.token, elsewhere.site = "ghp_unknown", site

    assert site.user(None).status("GET", "/issues") == 200
    assert site.user(None).status("POST", "/issues", title="x") == 401
    assert forged.status("GET", "/issues") == 401
    assert site.bot({"issues": "read"}).status("POST", "/issues", title="x") == 403
    assert site.bot({}).status("GET", "/issues") == 403
    assert elsewhere.status("POST", "/issues", title="x") == 403


def test_what_the_hub_does_not_implement_is_not_found(site, me):
    assert me.status("GET", "/milestones") == 404
    assert me.status("DELETE", "/issues") == 404
    assert me.status("POST", "/issues", title="x", assignees=["maintainer"]) == 404
    assert me.status("GET", f"{site.url}/repos/owner/missing") == 404


@pytest.mark.parametrize("content", [b"{", rb'{"title": "\ud800"}'])
def test_a_body_that_is_not_json_text_is_a_bad_request(site, content):
    assert (
        site.http.post(f"{site.url}/repos/{site.name}/issues", content=content).status_code == 400
    )


@pytest.mark.parametrize("name", ["project", "../project", "a/b/c"])
def test_a_repository_is_named_owner_slash_name(first_site, name):
    with pytest.raises(BadInput, match="owner/name"):
        first_site.hub.add_repository(name)
