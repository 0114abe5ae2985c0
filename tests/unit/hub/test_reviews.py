import pytest

LINES = [f"line {number}\n" for number in range(1, 31)]
CHANGED = [*LINES[:9], "changed\n", "added\n", *LINES[10:]]  # shows 7-13 before and 7-14 after
REVIEWS = """pullRequest(number: 1) { reviews(last: 9) { nodes {
    fullDatabaseId state body createdAt submittedAt author { login } commit { oid }
    comments(first: 9) { nodes {
        fullDatabaseId body path line originalLine replyTo { fullDatabaseId } } } } } }"""


@pytest.fixture(autouse=True)
def head(site, me):
    site.commit("main", {"a b.txt": "".join(LINES)})
    return me.open_pull(files={"a b.txt": "".join(CHANGED)})["head"]["sha"]


@pytest.fixture
def writer(site):
    return site.user("writer")


def remark(line=10, **fields):
    return {"path": "a b.txt", "line": line, "body": "Why?"} | fields


def review(caller, *comments, event="COMMENT"):
    return caller.do("POST", "/pulls/1/reviews", event=event, body="Seen", comments=comments)


def reviews(caller):
    return caller.read(REVIEWS)["pullRequest"]["reviews"]["nodes"]


def requested(caller):
    return [user["login"] for user in caller.get("/pulls/1/requested_reviewers")["users"]]


def events(site):
    return [(run.payload["action"], run.payload["review"]["state"]) for run in site.queued()]


def test_a_review_may_comment_on_any_line_that_the_diff_shows(me, writer, head):
    made = review(writer, remark(7), remark(14), remark(13, side="LEFT"), event="REQUEST_CHANGES")

    [seen] = reviews(me)
    assert [comment["line"] for comment in seen.pop("comments")["nodes"]] == [7, 14, 13]
    assert seen == {
        "fullDatabaseId": str(made["id"]),
        "state": "CHANGES_REQUESTED",
        "body": "Seen",
        "createdAt": made["submitted_at"],
        "submittedAt": made["submitted_at"],
        "author": {"login": "writer"},
        "commit": {"oid": head},
    }
    assert [c["side"] for c in me.get("/pulls/1/comments")] == ["RIGHT", "RIGHT", "LEFT"]
    assert me.get("/pulls/1")["review_comments"] == 3


@pytest.mark.parametrize(
    "bad",
    [
        remark(6),
        remark(15),
        remark(14, side="LEFT"),
        remark(1, path="README.md"),
        remark(path="*.txt"),
        remark(body=" "),
    ],
)
def test_one_bad_comment_fails_the_whole_review(me, head, bad):
    whole = {"event": "COMMENT", "body": "Seen", "comments": [remark(), bad]}

    assert me.status("POST", "/pulls/1/reviews", **whole) == 422
    assert me.status("POST", "/pulls/1/comments", commit_id=head, **bad) == 422
    assert reviews(me) == []


def test_what_the_base_changed_meanwhile_is_not_in_the_diff(site, me, head):
    site.commit("main", {"a b.txt": "".join([*LINES[:-1], "theirs\n"])})

    assert me.status("POST", "/pulls/1/comments", commit_id=head, **remark(30)) == 422


def test_a_renamed_file_shows_only_its_changes(site, me, head):
    blob = site.hosted.run("rev-parse", f"{head}:a b.txt").text
    tree = site.hosted.run("mktree", stdin=f"100644 blob {blob}\tnew.txt\n".encode()).text
    renamed = site.hosted.run("commit-tree", tree, "-p", head, "-m", "Rename").text
    site.hosted.run("update-ref", "refs/heads/topic", renamed)

    statuses = [
        me.status("POST", "/pulls/1/comments", commit_id=renamed, **remark(line, path="new.txt"))
        for line in (10, 1)
    ]

    assert statuses == [201, 422]


def test_a_comment_follows_its_line_until_that_changes(site, me, head):
    review(me, remark(10), remark(11), remark(10, side="LEFT"))
    site.commit("topic", {"a b.txt": "".join(["top\n", *CHANGED[:10], "other\n", *CHANGED[11:]])})
    me.do("POST", "/pulls/1/comments", commit_id=head, **remark(14))

    seen = [comment for review in reviews(me) for comment in review["comments"]["nodes"]]
    lines = [(comment["originalLine"], comment["line"]) for comment in seen]
    assert lines == [(10, 11), (11, None), (10, 10), (14, 15)]
    assert [(c["original_line"], c.get("line")) for c in me.get("/pulls/1/comments")] == lines


def test_each_single_comment_and_reply_is_a_review_without_a_body(site, me, writer, head):
    site.workflow(on={"pull_request_review": []})

    first = writer.do("POST", "/pulls/1/comments", commit_id=head, **remark())
    reply = me.do("POST", f"/pulls/1/comments/{first['id']}/replies", body="Because")

    seen = reviews(me)
    assert [(review["state"], review["body"]) for review in seen] == [("COMMENTED", "")] * 2
    assert seen[1]["comments"]["nodes"] == [
        {
            "fullDatabaseId": str(reply["id"]),
            "body": "Because",
            "path": "a b.txt",
            "line": 10,
            "originalLine": 10,
            "replyTo": {"fullDatabaseId": str(first["id"])},
        }
    ]
    assert reply["in_reply_to_id"] == first["id"]
    assert events(site) == [("submitted", "commented")] * 2
    assert me.status("POST", f"/pulls/1/comments/{reply['id']}/replies", body="Deeper") == 404


def test_a_pending_review_shows_only_to_its_author_who_can_have_no_other(site, me, writer, head):
    site.workflow(on={"pull_request_review": []})

    writer.do("POST", "/pulls/1/reviews", comments=[remark()])

    assert [(r["state"], r["submittedAt"]) for r in reviews(writer)] == [("PENDING", None)]
    assert reviews(me) == me.get("/pulls/1/comments") == events(site) == []
    assert writer.status("POST", "/pulls/1/reviews", event="APPROVE") == 422
    assert writer.status("POST", "/pulls/1/comments", commit_id=head, **remark()) == 422


def test_a_writer_can_dismiss_a_verdict_once(site, me, writer):
    verdict, comment = (
        f"/pulls/1/reviews/{review(writer, event=event)['id']}/dismissals"
        for event in ("REQUEST_CHANGES", "COMMENT")
    )
    site.workflow(on={"pull_request_review": []})

    assert site.user("triager").status("PUT", verdict, message="Fixed") == 404
    assert me.status("PUT", verdict, message=" ") == 422
    assert me.do("PUT", verdict, message="Fixed")["state"] == "DISMISSED"
    assert [me.status("PUT", path, message="Again") for path in (verdict, comment)] == [422, 422]
    assert [review["state"] for review in reviews(me)] == ["DISMISSED", "COMMENTED"]
    assert events(site) == [("dismissed", "dismissed")]


def test_a_request_for_review_lasts_until_that_person_reviews(site, me, writer):
    site.workflow(on={"pull_request": ["review_requested"]})
    for logins in (["writer"], ["writer", "triager"]):
        me.do("POST", "/pulls/1/requested_reviewers", reviewers=logins)
    assert requested(me) == ["writer", "triager"]
    assert [run.payload["requested_reviewer"]["login"] for run in site.queued()] == requested(me)

    review(writer)
    site.user("triager").do("POST", "/pulls/1/reviews", body="Still pending")

    assert requested(me) == ["triager"]


@pytest.mark.parametrize("login", ["maintainer", "stranger", "nobody"])
def test_only_a_collaborator_other_than_the_author_can_be_asked(site, me, login):
    site.user("stranger")

    assert me.status("POST", "/pulls/1/requested_reviewers", reviewers=["writer", login]) == 422
    assert requested(me) == []


def test_a_token_needs_to_write_pull_requests(site, writer, head):
    verdict = review(writer, remark(), event="APPROVE")["id"]
    [comment] = writer.get("/pulls/1/comments")
    bot = site.bot({"pull-requests": "read", "issues": "write"})

    assert bot.status("POST", "/pulls/1/comments", commit_id=head, **remark()) == 403
    assert bot.status("POST", f"/pulls/1/comments/{comment['id']}/replies", body="No") == 403
    assert bot.status("PUT", f"/pulls/1/reviews/{verdict}/dismissals", message="No") == 403
    assert bot.status("POST", "/pulls/1/requested_reviewers", reviewers=["writer"]) == 403


def test_the_comments_of_one_review_have_positions_but_no_lines(site):
    me = site.maintainer
    number = me.open_pull("placed", {"README.md": "One\nTwo\n"})["number"]
    remarks = [{"path": "README.md", "line": line, "body": "Why?"} for line in (1, 2)]
    reviews = f"/pulls/{number}/reviews"
    review = me.do("POST", reviews, event="COMMENT", body="See", comments=remarks)
    me.do("POST", reviews, event="COMMENT", body="More", comments=remarks)
    site.commit("placed", {"README.md": "Two\n"})

    shown = me.get(f"{reviews}/{review['id']}/comments")

    assert [(it["original_position"], it["position"]) for it in shown] == [(2, None), (3, 2)]
    assert not {"line", "original_line"} & set(shown[0])
    assert me.status("GET", f"{reviews}/1/comments") == 404
