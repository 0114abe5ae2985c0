"""Who may steer, and what is read of anyone else. Each test changes one fact of plain nodes."""

import pytest

from bot.core.model.ledger import Ledger
from bot.core.model.snapshot import GO_LABEL, Base, IssueState, Labelling
from bot.github import nodes
from bot.github.client import Refusal
from bot.github.fingerprints import Fingerprints
from bot.github.markers import mark
from bot.github.reading import Reader
from bot.github.trust import Trust
from tests.support.cases import (
    GOAL,
    HEAD,
    HOUR,
    LABELLED_AT,
    MINUTE,
    NOW,
    PULL_REQUEST,
    SECOND,
    TASK,
    about_to_merge,
    unplanned,
)

CREATED_AT = LABELLED_AT - HOUR


def actor(login, kind="User"):
    return {"__typename": kind, "login": login}


WRITER, STRANGER, BOT = actor("write"), actor("read"), actor("factory", "Bot")


class Permissions:
    """Each login is its own permission, or the status with which GitHub refuses to say."""

    def __init__(self):
        self.asked = []

    def get(self, path):
        login = path.split("/")[2]
        self.asked.append(login)
        if login.isdigit():
            raise Refusal(int(login), "No.")
        return {"permission": login}


def writer(who, trust=None):
    trust = trust or Trust(Permissions(), ["Triage[bot]"])
    return trust.writer(who and nodes.Actor.model_validate(who))


@pytest.mark.parametrize(
    ("who", "login"),
    [
        (actor("admin"), "admin"),
        (actor("write"), "write"),
        (actor("read"), None),
        (actor("none"), None),
        (actor("404"), None),
        (None, None),
        (actor("triage", "Bot"), "triage[bot]"),
        (actor("triage"), None),
        (actor("write", "Bot"), None),
        (actor("write", "Mannequin"), None),
    ],
)
def test_only_writers_and_listed_bots_may_steer(who, login):
    assert writer(who) == login


def test_a_refusal_to_say_is_not_taken_for_a_no():
    with pytest.raises(Refusal):
        writer(actor("403"))


def test_github_is_asked_once_about_a_person_and_never_about_anything_else():
    client = Permissions()
    trust = Trust(client, [])
    actors = [WRITER, WRITER, actor("write", "Mannequin"), actor("admin", "Organization")]
    assert [writer(it, trust) for it in actors] == ["write", "write", None, None]
    assert client.asked == ["write"]


def page(*items):
    return {"nodes": list(items)}


def event(by, at=LABELLED_AT, **fields):
    return {"actor": by, "createdAt": at} | fields


def label(by, at=LABELLED_AT, name=GO_LABEL):
    return event(by, at, label={"name": name})


def addition(by, at=LABELLED_AT, number=TASK):
    return event(by, at, subIssue=number and {"fullDatabaseId": 1000 + number})


def comment(by, body="Hello.", at=NOW, **fields):
    plain = {"fullDatabaseId": 7, "author": by, "body": body, "createdAt": at, "lastEditedAt": None}
    return plain | fields


def review(by, state="APPROVED", **fields):
    plain = {"fullDatabaseId": 8, "author": by, "state": state, "body": "Hello."}
    return plain | {"submittedAt": NOW, "commit": {"oid": HEAD}, "comments": []} | fields


def line_comment(body, by=WRITER, **fields):
    user = {"login": by["login"], "type": by["__typename"]}
    plain = {"id": 9, "pull_request_review_id": 8, "user": user, "body": body, "path": "shop.py"}
    return plain | {"line": 3, "original_line": 3, "created_at": NOW, "updated_at": NOW} | fields


def issue(number, **fields):
    return {
        "fullDatabaseId": 1000 + number,
        "number": number,
        "state": "OPEN",
        "stateReason": None,
        "title": "Shop",
        "body": "Sell things.",
        "createdAt": CREATED_AT,
        "updatedAt": CREATED_AT,
        "issueDependenciesSummary": {"totalBlockedBy": 0},
        "lastEditedAt": None,
        "author": WRITER,
        "editor": None,
        "labels": page(),
        "comments": page(),
        "userContentEdits": None,
        "renamings": page(),
    } | fields


def sub_issue(**fields):
    return issue(TASK, repository={"nameWithOwner": "acme/shop"}, blockedBy=page()) | fields


class LaterQueries:
    """Answers what is asked for only when needed: an issue's history, and comments on lines."""

    def __init__(self, sub_issues, reviews):
        self.answer = {f"history{it['number']}": it for it in sub_issues}
        self.on_lines = [it for review in reviews for it in review["comments"]]

    def list(self, path):
        return self.on_lines

    def query(self, query):
        return self.answer


def read(ledger=None, pull_request=None, reviews=(), **fields):
    """A goal that a writer has opened and labelled."""
    plain = issue(GOAL, viewerDidAuthor=False, subIssues=page(), additions=page())
    goal, ledger = plain | {"labellings": page(label(WRITER))} | fields, ledger or Ledger()
    client = LaterQueries(goal["subIssues"]["nodes"], reviews)
    fingerprints = Fingerprints(ledger, "", Base("main", "", ""), {}, NOW)
    reader = Reader(client, Trust(Permissions(), []), ledger, "acme/shop", fingerprints)
    pulls = {PULL_REQUEST: pull_request} if pull_request else {}
    return reader.goal(nodes.GoalNode.model_validate(goal), pulls, ledger.goals.get(GOAL))


def read_pull_request(ledger=None, *, reviews=(), comments=()):
    node = nodes.PullRequestNode.model_construct(
        number=PULL_REQUEST,
        updated_at=NOW,
        reviews=nodes.Page[nodes.ReviewNode].model_validate(page(*reviews)),
        comments=nodes.Page[nodes.CommentNode].model_validate(page(*comments)),
    )
    return read(ledger or about_to_merge().ledger, node, reviews).comments


# The label


@pytest.mark.parametrize(
    ("labels", "labelling"),
    [
        ([label(WRITER)], Labelling(LABELLED_AT, "write")),
        ([label(STRANGER)], Labelling(LABELLED_AT, None)),
        ([label(WRITER), label(STRANGER, NOW)], Labelling(NOW, None)),
        ([label(STRANGER), label(WRITER, NOW, "bug")], Labelling(LABELLED_AT, None)),
        ([], None),
    ],
)
def test_the_last_go_label_counts_and_only_a_writers(labels, labelling):
    assert read(labellings=page(*labels)).labelling == labelling


def test_a_label_that_is_known_is_no_news():
    assert read(unplanned().ledger).labelling.writer is None


@pytest.mark.parametrize(
    ("fields", "by_stranger"),
    [({}, False), ({"author": STRANGER}, True), ({"author": BOT, "viewerDidAuthor": True}, False)],
)
def test_a_goal_is_a_strangers_unless_a_writer_or_the_factory_opened_it(fields, by_stranger):
    assert read(**fields).by_stranger is by_stranger


STATUS = "Planning." + mark("shows", "abc")


@pytest.mark.parametrize(
    ("status", "orphaned"),
    [
        (comment(BOT, STATUS), True),
        (comment(STRANGER, STATUS), False),
        (comment(None, STATUS), False),
        (comment(BOT), False),
        (comment(BOT, STATUS, at=CREATED_AT), False),
    ],
)
def test_only_a_bots_status_from_after_the_label_marks_a_goal_as_orphaned(status, orphaned):
    assert read(comments=page(status)).orphaned is orphaned


def test_a_goal_that_no_writer_labelled_has_no_thread_and_is_no_orphan():
    comments = page(comment(STRANGER, at=CREATED_AT), comment(BOT, STATUS))
    goal = read(labellings=page(label(STRANGER)), comments=comments)
    assert (goal.thread, goal.orphaned) == ((), False)


def test_the_thread_is_what_the_writer_could_read_when_they_labelled():
    comments = page(
        comment(STRANGER, "Before.", at=CREATED_AT),
        comment(None, "Gone.", at=CREATED_AT),
        comment(STRANGER, "Swapped.", at=CREATED_AT, lastEditedAt=NOW),
        comment(BOT, STATUS, at=CREATED_AT),
        comment(STRANGER, "After.", at=LABELLED_AT),
    )
    thread = read(comments=comments).thread
    assert [(it.name, it.text) for it in thread] == [("read", "Before."), ("", "Gone.")]


def test_a_copy_of_the_status_comment_is_not_taken_for_it():
    copy = comment(STRANGER, mark("shows", "forged"))
    comments = page(copy, comment(BOT, STATUS, fullDatabaseId=100))
    assert read(unplanned().ledger, comments=comments).status_shown == "abc"


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"stateReason": "REOPENED"}, IssueState.OPEN),
        ({"state": "CLOSED", "stateReason": "COMPLETED"}, IssueState.COMPLETED),
        ({"state": "CLOSED", "stateReason": "DUPLICATE"}, IssueState.NOT_PLANNED),
    ],
)
def test_only_an_issue_closed_as_completed_counts_as_done(fields, state):
    assert read(**fields).state is state


def test_an_issue_may_have_no_body():
    assert read(body=None).body == ""


# Edits


def edit(by, at):
    return {"lastEditedAt": at, "editor": by}


def renaming(by, at):
    return {"renamings": page(event(by, at))}


def edit_under_a_writers(by, at):
    return edit(WRITER, NOW + HOUR) | {"userContentEdits": page({"editedAt": at, "editor": by})}


@pytest.mark.parametrize("change", [edit, renaming, edit_under_a_writers])
@pytest.mark.parametrize("at", [LABELLED_AT, NOW])
def test_a_strangers_edit_since_the_label_blanks_the_text(change, at):
    goal = read(**change(STRANGER, at))
    assert (goal.tampered_at, goal.title, goal.body) == (at, "Issue 1", "")


@pytest.mark.parametrize("change", [edit, renaming, edit_under_a_writers])
@pytest.mark.parametrize(("by", "at"), [(WRITER, NOW), (STRANGER, LABELLED_AT - SECOND)])
def test_an_edit_that_a_writer_made_or_saw_is_read(change, by, at):
    goal = read(**change(by, at))
    assert (goal.tampered_at, goal.title, goal.body) == (None, "Shop", "Sell things.")


@pytest.mark.parametrize(("by", "tampered_at"), [(WRITER, None), (STRANGER, NOW - MINUTE)])
def test_only_a_writers_new_label_vouches_for_an_edit(by, tampered_at):
    fields = edit(STRANGER, NOW - MINUTE) | {"labellings": page(label(by, NOW))}
    assert read(unplanned().ledger, **fields).tampered_at == tampered_at


def test_an_edit_in_the_very_second_of_an_approval_is_not_vouched_for():
    case = unplanned()
    case.goal.vouched_at = NOW + SECOND / 2
    assert read(case.ledger, **edit(STRANGER, NOW)).tampered_at == NOW


# Sub-issues


def read_sub_issue(*additions, ledger=None, **fields):
    goal = read(ledger, subIssues=page(sub_issue(**fields)), additions=page(*additions))
    return goal.sub_issues[TASK]


@pytest.mark.parametrize(("author", "by_stranger"), [(WRITER, False), (STRANGER, True)])
def test_a_sub_issue_that_a_writer_added_is_read(author, by_stranger):
    sub = read_sub_issue(addition(WRITER), author=author)
    assert (sub.added_at, sub.body, sub.by_stranger) == (LABELLED_AT, "Sell things.", by_stranger)


@pytest.mark.parametrize(
    "additions",
    [
        [],
        [addition(STRANGER)],
        [addition(WRITER), addition(STRANGER, NOW)],
        [addition(STRANGER), addition(WRITER, NOW, number=9)],
        [addition(WRITER, number=None)],
    ],
)
def test_any_other_sub_issue_is_blank(additions):
    sub = read_sub_issue(*additions, author=STRANGER)
    assert (sub.added_at, sub.title, sub.body, sub.by_stranger) == (None, "Issue 2", "", False)


def test_a_closed_sub_issue_is_not_taken_up():
    assert read_sub_issue(addition(WRITER), state="CLOSED").added_at is None


def test_a_sub_issue_in_another_repository_is_left_out():
    foreign = sub_issue(repository={"nameWithOwner": "other/shop"})
    assert read(subIssues=page(foreign), additions=page(addition(WRITER))).sub_issues == {}


def test_a_strangers_edit_after_the_addition_blanks_a_sub_issue():
    sub = read_sub_issue(addition(WRITER), **edit(STRANGER, NOW))
    assert (sub.tampered_at, sub.body) == (NOW, "")


def test_the_factorys_own_sub_issue_is_read_but_not_as_an_added_one():
    first_version = page({"editedAt": CREATED_AT, "editor": BOT})
    body = "Cart." + mark("id", "abc")
    sub = read_sub_issue(addition(WRITER), body=body, userContentEdits=first_version)
    assert (sub.added_at, sub.tampered_at, sub.body) == (None, None, "Cart.")


@pytest.mark.parametrize(("vouched_at", "body"), [(None, ""), (NOW, "Sell things.")])
def test_a_strangers_edit_blanks_a_task_until_it_is_vouched_for(vouched_at, body):
    case = about_to_merge()
    case.task.vouched_at = vouched_at
    assert read_sub_issue(ledger=case.ledger, **edit(STRANGER, NOW - MINUTE)).body == body


# Comments and reviews


def on_the_goal(ledger, node):
    return read(ledger, comments=page(node)).comments


def on_the_task(ledger, node):
    return read(ledger, subIssues=page(sub_issue(comments=page(node)))).comments


def on_the_pull_request(ledger, node):
    return read_pull_request(ledger, comments=[node])


everywhere = pytest.mark.parametrize("heard", [on_the_goal, on_the_task, on_the_pull_request])


@everywhere
@pytest.mark.parametrize(("by", "content"), [(WRITER, ("write", "Hello.")), (STRANGER, (None, ""))])
def test_only_a_writers_comment_has_content(heard, by, content):
    (found,) = heard(about_to_merge().ledger, comment(by))
    assert (found.writer, found.text) == content


@everywhere
@pytest.mark.parametrize(
    "node",
    [
        pytest.param(comment(WRITER, at=LABELLED_AT - SECOND), id="before the label"),
        pytest.param(comment(WRITER, STATUS), id="the factory's, with a person's token"),
        pytest.param(comment(WRITER, fullDatabaseId=6), id="heard"),
    ],
)
def test_what_is_no_news_is_not_heard(heard, node):
    case = about_to_merge()
    case.goal.heard = ["comment/6"]
    assert heard(case.ledger, node) == ()


def test_what_was_said_on_an_issue_before_it_became_a_task_is_not_heard():
    case = about_to_merge()
    case.task.vouched_at = NOW + MINUTE
    assert on_the_task(case.ledger, comment(WRITER)) == ()


def test_comments_on_a_sub_issue_that_is_no_task_are_not_heard():
    assert on_the_task(unplanned().ledger, comment(WRITER)) == ()


def test_a_writers_review_is_heard_with_its_commit():
    (found,) = read_pull_request(reviews=[review(WRITER, comments=[line_comment("Why?")])])
    assert (found.writer, found.about, found.text) == ("write", TASK, "Hello.")
    assert (found.review.state, found.review.commit) == ("APPROVED", HEAD)
    assert [it.text for it in found.review.line_comments] == ["Why?"]


def test_a_review_of_a_commit_that_is_gone_names_none():
    (found,) = read_pull_request(reviews=[review(WRITER, commit=None)])
    assert found.review.commit is None


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"line": 5}, (3, 9)),
        ({"line": None}, (3, 9)),
        ({"in_reply_to_id": 4}, (3, 4)),
    ],
)
def test_a_line_comment_has_the_line_of_its_hunk_and_the_start_of_its_thread(fields, place):
    comments = [line_comment("Why?", **fields)]
    (found,) = read_pull_request(reviews=[review(WRITER, comments=comments)])
    assert [(it.line, it.thread) for it in found.review.line_comments] == [place]


@pytest.mark.parametrize(("by", "earlier"), [(WRITER, ["First."]), (STRANGER, [])])
def test_a_thread_holds_nothing_of_a_strangers(by, earlier):
    first = line_comment("First.", by, id=4, pull_request_review_id=2)
    comments = [first, line_comment("Yes.", in_reply_to_id=4)]
    (found,) = read_pull_request(reviews=[review(WRITER, comments=comments)])
    assert [it.text for it in found.review.line_comments[0].earlier] == earlier


def test_a_strangers_review_has_no_content():
    (found,) = read_pull_request(reviews=[review(STRANGER)])
    assert (found.writer, found.text, found.review) == (None, "", None)


@pytest.mark.parametrize(
    "fields",
    [
        pytest.param({"submittedAt": None}, id="a draft"),
        pytest.param({"body": STATUS}, id="the factory's"),
        pytest.param({"fullDatabaseId": 6}, id="heard"),
    ],
)
def test_a_review_that_is_no_news_is_not_heard(fields):
    case = about_to_merge()
    case.goal.heard = ["review/6/APPROVED"]
    assert read_pull_request(case.ledger, reviews=[review(WRITER, **fields)]) == ()


def test_the_factorys_reply_in_a_thread_has_no_content_whatever_its_token():
    (found,) = read_pull_request(reviews=[review(WRITER, comments=[line_comment(STATUS)])])
    assert (found.writer, found.text, found.review) == (None, "", None)


def test_a_review_that_was_heard_is_heard_anew_when_it_is_dismissed():
    case = about_to_merge()
    case.goal.heard = ["review/8/APPROVED"]
    (found,) = read_pull_request(case.ledger, reviews=[review(WRITER, "DISMISSED")])
    assert found.review.state == "DISMISSED"


@pytest.mark.parametrize(
    ("first", "second_by", "states"),
    [
        ("DISMISSED", WRITER, ["APPROVED"]),
        ("DISMISSED", actor("admin"), ["DISMISSED", "APPROVED"]),
        ("CHANGES_REQUESTED", WRITER, ["CHANGES_REQUESTED", "APPROVED"]),
    ],
)
def test_a_dismissal_does_not_undo_the_same_persons_later_verdict(first, second_by, states):
    found = read_pull_request(reviews=[review(WRITER, first), review(second_by, fullDatabaseId=9)])
    assert [it.review.state for it in found] == states
