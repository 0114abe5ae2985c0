from datetime import timedelta

import pytest

from bot.errors import FactoryError
from bot.github.apply import ENQUEUE


def ask(caller, number=1, **how):
    """The result of an asynchronous merge."""
    answer = caller.request("PUT", f"/pulls/{number}/merge-async", how)
    assert (answer.status_code, answer.json()["status"]) == (202, "pending")
    return caller.get(f"/pulls/{number}/merge-async/{answer.json()['details']['uuid']}")


def is_queued(me, number=1):
    return me.read_pull("isInMergeQueue", number)["isInMergeQueue"]


def heard(site):
    return [
        (it["action"], it.get("reason"), it["sender"]["login"])
        for it in (run.payload for run in site.queued())
    ]


@pytest.fixture
def queue(site, me):
    me.open_pull()
    site.set_rules(merge_queue={"merge_method": "SQUASH"})
    site.workflow(on={"pull_request": ["closed", "dequeued"]})


def test_without_a_queue_an_asynchronous_merge_is_direct(site, me):
    me.open_pull()
    assert me.read_pull("isMergeQueueEnabled") == {"isMergeQueueEnabled": False}
    assert "no merge queue" in ask(me, merge_action="merge_queue")["details"]["message"]
    assert ask(me, sha="0" * 40)["status"] == "failed"

    assert ask(me, merge_method="squash")["details"]["sha"] == site.tip("main")
    assert me.do("PUT", "/pulls/1/merge-async")["status"] == "merged"


def test_a_draft_and_a_weak_token_are_refused_at_once(site, me):
    me.open_pull(draft=True)

    assert me.status("PUT", "/pulls/1/merge-async") == 400
    assert site.bot({"contents": "read"}).status("PUT", "/pulls/1/merge-async") == 403


def test_a_result_is_kept_for_a_day(site, me):
    me.open_pull()
    path = f"/pulls/1/merge-async/{me.do('PUT', '/pulls/1/merge-async')['details']['uuid']}"
    assert me.status("GET", path) == 200

    site.clock.sleep(timedelta(hours=25))

    assert me.status("GET", path) == 404


def test_the_queue_is_the_only_way_in_and_merges_in_order(site, me, queue):
    me.open_pull("second")
    assert me.read_pull("isMergeQueueEnabled") == {"isMergeQueueEnabled": True}
    assert me.status("PUT", "/pulls/1/merge") == 405
    assert ask(me, merge_action="direct_merge")["status"] == "failed"
    assert [ask(me, number)["status"] for number in (2, 1)] == ["enqueued"] * 2
    assert me.status("PUT", "/pulls/2/merge-async") == 200

    site.hub.advance_merge_queue(site.name)

    bot = "github-merge-queue[bot]"
    assert me.get("/pulls/2")["merged_by"]["login"] == bot
    assert len(site.repo.bare.commit(site.tip("main")).parents) == 1
    assert (is_queued(me, 1), is_queued(me, 2)) == (True, False)
    assert heard(site) == [("closed", None, bot), ("dequeued", "MERGE", bot)]


def test_an_entry_that_fails_is_ejected(site, me, queue):
    ask(me)

    site.hub.advance_merge_queue(site.name, passed=False)

    assert me.read_pull("state isInMergeQueue") == {"state": "OPEN", "isInMergeQueue": False}
    assert heard(site) == [("dequeued", "CI_FAILURE", "github-merge-queue[bot]")]
    with pytest.raises(FactoryError, match="Nothing is in a merge queue"):
        site.hub.advance_merge_queue(site.name)


def test_an_entry_that_has_come_to_conflict_is_ejected(site, me, queue):
    ask(me)
    tip = site.commit("main", {"topic.txt": "other\n"})

    site.hub.advance_merge_queue(site.name)

    assert (is_queued(me), site.tip("main")) == (False, tip)
    assert "conflict" in ask(me)["details"]["message"]


def test_pushing_or_closing_leaves_the_queue(site, me, queue):
    ask(me)
    site.commit("topic", {"more": "more"})
    assert not is_queued(me)

    ask(me)
    me.do("PATCH", "/pulls/1", state="closed")
    assert not is_queued(me)


def test_the_other_rules_are_checked_after_the_request_is_accepted(site, me):
    me.open_pull()
    site.set_rules(merge_queue=None, pull_request={"required_approving_review_count": 1})

    assert "approving review" in ask(me)["details"]["message"]
    assert not is_queued(me)


DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


def test_a_writer_takes_a_pull_request_out_of_the_queue_once(site, me, queue):
    def errors(caller, node):
        return [error["type"] for error in caller.graphql(DEQUEUE, id=node).get("errors", ())]

    ask(me)
    node = me.read_pull("id")["id"]
    assert node == me.get("/pulls/1")["node_id"]
    assert errors(me, me.get("/issues/1")["node_id"]) == ["NOT_FOUND"]
    assert errors(site.bot({"pull-requests": "read"}), node) == ["FORBIDDEN"]
    assert is_queued(me)

    assert errors(me, node) == []

    assert not is_queued(me)
    assert heard(site) == [("dequeued", "MANUAL", "maintainer")]
    assert errors(me, node) == ["UNPROCESSABLE"]


def enqueue(caller, head):
    """Return the type and message of each error of `enqueuePullRequest`."""
    response = caller.graphql(ENQUEUE, id=caller.read_pull("id")["id"], head=head)
    return [(error["type"], error["message"]) for error in response.get("errors", ())]


def test_app_enqueues_through_graphql_only(site, me, queue):
    app, head = site.app({"contents": "write", "pull_requests": "write"}), site.tip("topic")

    result = ask(app, merge_action="merge_queue")
    assert result["status"] == "failed"
    assert result["details"]["message"] == "Enqueuer is not authorized to merge"
    assert not is_queued(me)

    assert enqueue(app, head) == []
    assert is_queued(me)
    assert enqueue(app, head) == [("UNPROCESSABLE", "Pull request is already in the queue")]


def test_enqueue_rejects_stale_head_and_read_only_token(site, me, queue):
    read_only = site.bot({"pull-requests": "read"})

    assert enqueue(me, site.tip("main"))[0][0] == "UNPROCESSABLE"
    assert enqueue(read_only, site.tip("topic"))[0][0] == "FORBIDDEN"
    assert not is_queued(me)
