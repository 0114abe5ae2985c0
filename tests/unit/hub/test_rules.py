import pytest

from bot.errors import BadInput
from bot.git import GitDir

REMARK = {"path": "topic.txt", "line": 1, "body": "Why?"}


def requiring(*names, strict=False, **source):
    return {
        "required_status_checks": [{"context": name, **source} for name in names],
        "strict_required_status_checks_policy": strict,
    }


def standing(me):
    return tuple(me.read_pull("mergeStateStatus reviewDecision").values())


def refusal(me, **how):
    answer = me.request("PUT", "/pulls/1/merge", how)
    assert answer.status_code == 405
    return answer.json()["message"]


def review(site, login, event="APPROVE", **more):
    return site.user(login).do("POST", "/pulls/1/reviews", event=event, body="Seen", **more)


def report(site, state, context="lint"):
    site.maintainer.do("POST", f"/statuses/{site.tip('topic')}", state=state, context=context)


@pytest.fixture
def author(site):
    author = site.bot()
    author.open_pull()
    return author


def test_rules_are_listed_with_ids_and_defaults_and_wrong_ones_are_refused(site, me):
    site.set_rules(pull_request={"required_approving_review_count": 2})

    (rule,) = me.get("/rules/branches/main")
    assert rule["ruleset_id"]
    assert rule["parameters"]["required_approving_review_count"] == 2
    assert rule["parameters"]["require_code_owner_review"] is False
    assert me.get("/rules/branches/topic") == []
    with pytest.raises(BadInput, match="cannot enforce 'code_scanning'"):
        site.set_rules(code_scanning=None)
    with pytest.raises(BadInput, match="approvals: Unknown key"):
        site.set_rules(pull_request={"approvals": 1})


def test_without_rules_only_conflicts_and_drafts_stand_in_the_way(site, me, author):
    assert standing(me) == ("CLEAN", None)
    report(site, "failure")
    review(site, "writer", "REQUEST_CHANGES")
    assert standing(me) == ("UNSTABLE", None)
    site.commit("main", {"topic.txt": "other\n"})
    assert standing(me) == ("DIRTY", None)
    me.open_pull("early", draft=True)
    assert me.read_pull("isDraft mergeStateStatus", 2) == {
        "isDraft": True,
        "mergeStateStatus": "DRAFT",
    }


def test_a_required_check_must_pass_on_the_head(site, me, author):
    site.set_rules(required_status_checks=requiring("lint"))
    assert '"lint" is expected' in refusal(me)
    for state, words in [("pending", "is pending"), ("error", "is failing")]:
        report(site, state)
        assert words in refusal(me)
    report(site, "success")
    site.commit("topic", {"more": "more"})
    assert me.get("/pulls/1")["mergeable_state"] == "blocked"

    report(site, "success", "LINT")
    site.commit("main", {"other": "other"})
    assert me.do("PUT", "/pulls/1/merge")["merged"]


def test_a_check_can_be_pinned_to_an_app(site, me, author):
    site.set_rules(required_status_checks=requiring("lint", integration_id=15368))
    report(site, "success")
    assert "is expected" in refusal(me)

    author.do("POST", f"/statuses/{site.tip('topic')}", state="success", context="lint")
    assert standing(me)[0] == "CLEAN"


def test_strict_checks_want_an_up_to_date_branch(site, me, author):
    site.set_rules(required_status_checks=requiring("lint", strict=True))
    report(site, "success")
    assert standing(me)[0] == "CLEAN"

    site.commit("main", {"other": "other"})

    assert standing(me)[0] == "BEHIND"
    assert "not up to date" in refusal(me)


def test_only_the_latest_verdict_of_each_writer_counts(site, me, author):
    site.set_rules(pull_request={"required_approving_review_count": 2})
    for login in ("triager", "writer", "writer"):
        review(site, login)
    assert standing(me) == ("BLOCKED", "REVIEW_REQUIRED")
    assert "At least 2 approving reviews" in refusal(me)

    review(site, "maintainer")
    review(site, "writer", "COMMENT")
    review(site, "triager", "REQUEST_CHANGES")
    site.commit("topic", {"more": "more"})
    assert standing(me) == ("CLEAN", "APPROVED")

    objection = review(site, "owner", "REQUEST_CHANGES")
    assert standing(me) == ("BLOCKED", "CHANGES_REQUESTED")
    me.do("PUT", f"/pulls/1/reviews/{objection['id']}/dismissals", message="Done")
    assert me.do("PUT", "/pulls/1/merge")["merged"]


@pytest.mark.parametrize("over_http", [True, False])
def test_a_push_dismisses_stale_approvals_but_no_objection(site, me, author, over_http):
    site.set_rules(pull_request={"dismiss_stale_reviews_on_push": True})
    review(site, "writer")
    review(site, "maintainer", "REQUEST_CHANGES")

    if over_http:
        author.push("topic", {"more": "more"})
    else:
        site.commit("topic", {"more": "more"})

    assert [it["state"] for it in me.get("/pulls/1/reviews")] == ["DISMISSED", "CHANGES_REQUESTED"]


def test_the_last_push_needs_the_approval_of_someone_else(site, me, author):
    site.set_rules(pull_request={"require_last_push_approval": True})
    review(site, "maintainer")
    site.user("writer").push("topic", {"more": "more"})
    review(site, "writer")
    assert "other than the last pusher" in refusal(me)

    review(site, "maintainer")
    assert standing(me) == ("CLEAN", "APPROVED")


@pytest.mark.parametrize(
    ("owners", "needed"),
    [
        ("* @owner\n*.txt @Writer @maintainer # both", "maintainer or writer"),
        ("/docs/ @writer", "writer"),
        ("docs/* @writer", None),
        ("* @writer\ndeep/", None),
        ("* @triager", None),
        ("* @writer\n!a.txt @owner\n[a].txt @owner", "writer"),
    ],
)
def test_code_owners_come_from_the_base_and_the_last_match_wins(site, me, owners, needed):
    site.commit("main", {".github/CODEOWNERS": owners, "CODEOWNERS": "* @owner"})
    site.bot().open_pull(files={"docs/deep/a.txt": "a"})
    site.set_rules(pull_request={"require_code_owner_review": True})

    if needed:
        assert f"code owner review from {needed}." in refusal(me)
        review(site, "writer")
    assert me.do("PUT", "/pulls/1/merge")["merged"]


def test_threads_must_be_resolved(site, me, author):
    site.set_rules(pull_request={"required_review_thread_resolution": True})
    review(site, "writer", comments=[REMARK])
    (first,) = me.get("/pulls/1/comments")
    reply = author.do("POST", f"/pulls/1/comments/{first['id']}/replies", body="Because")
    threads = "reviewThreads(first: 9) { nodes { isResolved } }"
    assert me.read_pull(threads)["reviewThreads"]["nodes"] == [{"isResolved": False}]
    assert "conversation must be resolved" in refusal(me)
    with pytest.raises(BadInput, match="No thread"):
        site.hub.resolve_thread(site.name, reply["id"])

    site.hub.resolve_thread(site.name, first["id"])

    assert me.read_pull(threads)["reviewThreads"]["nodes"] == [{"isResolved": True}]
    assert me.do("PUT", "/pulls/1/merge")["merged"]


def test_rules_narrow_the_merge_methods(site, me, author):
    allowed = {"allowed_merge_methods": ["merge", "rebase"]}
    site.set_rules(pull_request=allowed, required_linear_history=None)

    assert "must not contain merge commits" in refusal(me, merge_method="merge")
    assert "(squash) is not allowed" in refusal(me, merge_method="squash")
    assert me.do("PUT", "/pulls/1/merge", merge_method="rebase")["merged"]


@pytest.mark.parametrize(
    ("rule", "words"), [("update", "protected ref"), ("required_signatures", "signatures")]
)
def test_some_rules_let_nothing_in(site, me, author, rule, words):
    site.set_rules(**{rule: None})

    assert words in refusal(me)
    assert words in me.push("main", {"a": "a"}).stderr


@pytest.mark.parametrize("rule", ["pull_request", "merge_queue"])
def test_not_even_an_admin_pushes_past_a_rule_but_other_branches_are_free(site, me, rule):
    site.set_rules(**{rule: None})
    before = site.tip("main")

    assert "GH013" in me.push("main", {"a": "a"}).stderr
    assert site.tip("main") == before
    assert me.push("topic", {"a": "a"}).status == 0


def test_a_commit_can_be_pushed_once_its_required_checks_have_passed(site, me, author):
    site.set_rules(required_status_checks=requiring("lint"))
    refspec = f"{site.tip('topic')}:refs/heads/main"
    assert '"lint" is expected' in me.git("push", refspec).stderr

    report(site, "success")
    assert me.git("push", refspec).status == 0


def test_pushes_keep_history_linear_and_whole(site, me, author):
    first, tip = site.tip("main"), site.commit("main", {"other": "other"})
    site.set_rules(required_linear_history=None, non_fast_forward=None)
    who = site.repo.bare.commit(tip).author
    merge = site.repo.bare.write_commit(f"{tip}^{{tree}}", [tip, site.tip("topic")], "M", who, who)

    assert "merge commits" in me.git("push", f"{merge}:refs/heads/main").stderr
    assert "force-push" in me.git("push", f"+{first}:refs/heads/main").stderr
    assert me.push("main", {"a": "a"}).status == 0


def test_asking_again_about_the_same_commits_starts_no_git_process(site, me, author, monkeypatch):
    site.commit("main", {"CODEOWNERS": "* @writer"})
    site.set_rules(
        required_status_checks=requiring("lint", strict=True),
        pull_request={"require_code_owner_review": True},
    )
    assert standing(me) == ("BEHIND", None)

    monkeypatch.delattr(GitDir, "run")

    assert standing(me) == ("BEHIND", None)


@pytest.mark.parametrize("rule", ["require_code_owner_review", "require_last_push_approval"])
@pytest.mark.parametrize(("count", "decision"), [(0, None), (1, "REVIEW_REQUIRED")])
def test_only_a_count_of_approvals_makes_a_missing_one_show(
    site, me, author, rule, count, decision
):
    site.commit("main", {"CODEOWNERS": "* @writer"})
    site.set_rules(pull_request={rule: True, "required_approving_review_count": count})
    assert standing(me) == ("BLOCKED", decision)

    review(site, "writer")
    assert standing(me) == ("CLEAN", "APPROVED")
