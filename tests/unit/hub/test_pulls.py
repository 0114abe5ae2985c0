import pytest


@pytest.mark.parametrize(("method", "commits"), [("merge", 5), ("squash", 3), ("rebase", 4)])
def test_a_merge_gives_the_tree_of_both_sides(site, me, method, commits):
    me.open_pull(files={"a.txt": "first\n"})
    head = site.commit("topic", {"a.txt": "second\n"})
    base = site.commit("main", {"b.txt": "base\n"})

    merge = me.do("PUT", "/pulls/1/merge", sha=head, merge_method=method)["sha"]

    tree = site.hosted.run("merge-tree", "--write-tree", base, head).text
    assert site.tip("main") == merge
    assert me.get(f"/git/commits/{merge}")["tree"]["sha"] == tree
    assert site.hosted.run("rev-list", "--count", "main").text == str(commits)
    assert me.get("/pulls/1")["merged"]
    assert me.status("PUT", "/pulls/1/merge") == 405
    assert me.status("PATCH", "/pulls/1", state="open") == 422


def test_a_merge_is_refused_when_the_head_moved(site, me):
    reviewed = me.open_pull()["head"]["sha"]
    moved = site.commit("topic", {"late.txt": "late\n"})

    assert me.status("PUT", "/pulls/1/merge", sha=reviewed) == 409
    assert me.get("/git/ref/pull/1/head")["object"]["sha"] == moved


def test_a_conflict_cannot_be_merged(site, me):
    assert me.open_pull(files={"README.md": "Ours\n"})["mergeable"] is None
    base = site.commit("main", {"README.md": "Theirs\n"})

    assert me.get("/pulls/1")["mergeable"] is False
    assert me.status("PUT", "/pulls/1/merge") == 405
    assert site.tip("main") == base


def test_settings_and_roles_limit_merging(site, me):
    site.hub.add_repository(site.name, merge_methods=["squash"], actions_may_open_pulls=False)
    me.open_pull()

    assert me.status("PUT", "/pulls/1/merge", merge_method="merge") == 405
    assert site.user("triager").status("PUT", "/pulls/1/merge", merge_method="squash") == 404
    assert site.bot().status("POST", "/pulls", title="x", head="topic", base="main") == 403


def test_closing_keywords_act_from_the_body_and_from_commits(site, me):
    for _ in range(3):
        me.open_issue()
    me.open_pull(body="Closes #1, see #3, fixes other/project#3")
    site.commit("topic", {"more.txt": "more\n"}, message="fix: #2")

    me.do("PUT", "/pulls/4/merge", merge_method="squash")

    assert [issue["number"] for issue in me.get("/issues")] == [3]


def test_closing_keywords_need_a_token_that_can_write_issues(site, me):
    me.open_issue()
    me.open_pull(body="Closes #1")

    site.bot({"contents": "write"}).do("PUT", "/pulls/2/merge")

    assert me.get("/issues/1")["state"] == "open"


def test_a_pull_request_needs_a_related_branch_with_new_commits_and_no_open_twin(site, me):
    me.open_pull()
    site.commit("unrelated", {"a.txt": "a\n"}, parent=None)

    for head in ("topic", "main", "missing", "unrelated"):
        assert me.status("POST", "/pulls", title="x", head=head, base="main") == 422


def test_the_head_filter_works_only_with_the_owner(me):
    me.open_pull("one")
    me.open_pull("two")

    assert len(me.get("/pulls", head="owner:one")) == 1
    assert len(me.get("/pulls", head="one")) == 2


def test_deleting_its_branch_closes_a_pull_request_for_good(me):
    me.open_pull("factory/1")

    me.do("DELETE", "/git/refs/heads/factory/1")

    assert me.get("/pulls/1")["state"] == "closed"
    assert me.status("PATCH", "/pulls/1", state="open") == 422
    assert me.status("GET", "/git/ref/heads/factory/1") == 404


def test_an_author_can_comment_on_but_not_approve_their_pull_request(site, me):
    me.open_pull()

    assert me.status("POST", "/pulls/1/reviews", event="APPROVE") == 422
    me.do("POST", "/pulls/1/reviews", event="COMMENT", body="Fine")
    site.user("writer").do("POST", "/pulls/1/reviews", event="APPROVE")
    assert [review["state"] for review in me.get("/pulls/1/reviews")] == ["COMMENTED", "APPROVED"]


def test_statuses_need_a_commit_and_come_newest_first(site, me):
    path = f"/statuses/{site.tip('main')}"
    me.do("POST", path, state="pending")
    me.do("POST", path, state="success")

    assert me.status("POST", f"/statuses/{'1' * 40}", state="success") == 422
    assert me.status("POST", path, state="success", description="x" * 141) == 422
    assert [s["state"] for s in me.get("/commits/main/statuses")] == ["success", "pending"]


def test_an_open_pull_request_can_be_given_another_base(site, me):
    site.commit("release", {"release": "1"})
    site.workflow(on={"pull_request": ["edited"]})
    me.open_pull()
    for wrong in ("missing", "topic"):
        assert me.status("PATCH", "/pulls/1", base=wrong, title="Lost") == 422
    assert site.user("triager").status("PATCH", "/pulls/1", base="release") == 403

    changed = me.do("PATCH", "/pulls/1", base="release", title="Better")

    assert (changed["title"], changed["base"]["sha"]) == ("Better", site.tip("release"))
    assert [len(me.get("/pulls", base=base)) for base in ("main", "release")] == [0, 1]
    (run,) = site.queued()
    assert run.payload["changes"]["base"]["ref"] == {"from": "main"}
    me.do("DELETE", "/git/refs/heads/release")
    assert me.status("PATCH", "/pulls/1", base="main", state="open") == 422
