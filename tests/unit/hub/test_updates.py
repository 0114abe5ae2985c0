"""When an issue or a pull request counts as updated."""

from datetime import timedelta

import pytest


def status(me):
    me.do("POST", f"/statuses/{me.site.tip('topic')}", state="success")


def comment_path(me):
    return f"/issues/comments/{me.get('/issues/1/comments')[0]['id']}"


def other(me):
    return me.open_issue()["id"]


def moves(me, kind, change):
    def read():
        return me.read(f"{kind}(number: 1) {{ updatedAt }}")[kind]["updatedAt"]

    me.do("POST", "/issues/1/comments", body="Hello")
    before = read()
    me.site.clock.sleep(timedelta(seconds=1))
    change(me)
    return read() > before


EITHER = {
    "comment": lambda me: me.do("POST", "/issues/1/comments", body="Again"),
    "edited comment": lambda me: me.do("PATCH", comment_path(me), body="Goodbye"),
    "deleted comment": lambda me: me.do("DELETE", comment_path(me)),
    "label": lambda me: me.do("POST", "/issues/1/labels", labels=["go"]),
    "title": lambda me: me.do("PATCH", "/issues/1", title="Other"),
    "state": lambda me: me.do("PATCH", "/issues/1", state="closed"),
}
LINKS = {
    "sub-issue": lambda me: me.do("POST", "/issues/1/sub_issues", sub_issue_id=other(me)),
    "blocker": lambda me: me.do("POST", "/issues/1/dependencies/blocked_by", issue_id=other(me)),
}
OF_A_PULL = {
    "review": lambda me: me.do("POST", "/pulls/1/reviews", event="COMMENT", body="Fine"),
    "push": lambda me: me.site.commit("topic", {"more": "more"}),
    "new base": lambda me: me.do("PATCH", "/pulls/1", base="release"),
}
AROUND_A_PULL = {"status": status, "base moves": lambda me: me.site.commit("main", {"a": "a"})}


@pytest.mark.parametrize("change", EITHER | LINKS)
def test_an_issue_is_updated_by_all_but_its_links(me, change):
    me.open_issue()
    assert moves(me, "issue", (EITHER | LINKS)[change]) == (change in EITHER)


@pytest.mark.parametrize("change", OF_A_PULL | AROUND_A_PULL)
def test_a_pull_request_is_not_updated_by_its_checks_or_its_base_moving(site, me, change):
    site.commit("release", {"release": "1"})
    me.open_pull()
    assert moves(me, "pullRequest", (OF_A_PULL | AROUND_A_PULL)[change]) == (change in OF_A_PULL)


def test_issues_can_be_ordered(site, me):
    def numbers(field, direction):
        order = f"orderBy: {{field: {field}, direction: {direction}}}"
        found = me.read(f"issues(first: 2, {order}) {{ nodes {{ number }} }}")
        return [node["number"] for node in found["issues"]["nodes"]]

    for _ in range(3):
        me.open_issue()
    site.clock.sleep(timedelta(seconds=1))
    EITHER["comment"](me)

    assert [numbers("CREATED_AT", way) for way in ("ASC", "DESC")] == [[1, 2], [3, 2]]
    assert [numbers("UPDATED_AT", way) for way in ("ASC", "DESC")] == [[2, 3], [1, 3]]
