"""Pull requests."""

from bot.frozen import Frozen
from bot.hub import gates, merge_queue, payloads, pulls, reviews
from bot.hub.api import Answer
from bot.hub.refusals import not_found
from bot.hub.rest.issues import IssueChange, add_reaction, apply_change
from bot.hub.rest.routing import Call, IssueOrder, Routes
from bot.hub.state import Issue, MergeMethod, Pull, Review, ReviewComment

routes = Routes()


class NewPull(Frozen):
    title: str
    head: str
    base: str
    body: str | None = None
    draft: bool = False


class PullChange(IssueChange):
    base: str | None = None


class PullFilter(IssueOrder):
    head: str = ""
    base: str | None = None

    def admits(self, owner: str, pull: Pull) -> bool:
        # GitHub ignores a head filter that is not `owner:branch`, and lists everything.
        same_head = ":" not in self.head or self.head == f"{owner}:{pull.head}"
        return same_head and self.base in (None, pull.base)


class MergeRequest(Frozen):
    merge_method: MergeMethod = "merge"
    sha: str | None = None
    commit_title: str | None = None
    commit_message: str | None = None


@routes("POST", "/pulls")
def create_pull(call: Call) -> Answer:
    new = call.body(NewPull)
    issue, pull = pulls.create(call.visit, new.title, new.body, new.head, new.base, new.draft)
    return Answer(payloads.pull(call.visit, issue, pull), 201)


@routes("GET", "/pulls")
def list_pulls(call: Call) -> Answer:
    visit, wanted = call.visit, call.query(PullFilter)
    visit.need_read("pull-requests")
    found = [issue for issue, pull in visit.repo.pulls() if wanted.admits(visit.repo.owner, pull)]
    ordered = [visit.pull(issue.number) for issue in wanted.select(visit.listed(found))]
    return call.page(ordered, lambda pair: payloads.pull_summary(visit, *pair), wanted)


@routes("GET", "/pulls/{number:int}")
def get_pull(call: Call) -> Answer:
    call.visit.need_read("pull-requests")
    issue, pull = call.visit.pull(call.number())
    if call.visit.merge_state_is_unknown(pull):
        return Answer(payloads.pull(call.visit, issue, pull))
    known = {
        "mergeable": pulls.mergeable(call.visit, issue, pull),
        "mergeable_state": gates.merge_state(call.visit, issue, pull).lower(),
    }
    return Answer(payloads.pull(call.visit, issue, pull) | known)


@routes("GET", "/pulls/comments/{id:int}")
def get_review_comment(call: Call) -> Answer:
    return call.with_html(payloads.review_comment(call.visit, *_review_comment(call)))


@routes("POST", "/pulls/comments/{id:int}/reactions")
def react_to_review_comment(call: Call) -> Answer:
    _, _, comment = _review_comment(call)
    call.visit.need_write("pull-requests", "read")
    return add_reaction(call, comment.reactions)


def _review_comment(call: Call) -> tuple[Issue, Review, ReviewComment]:
    call.visit.need_read("pull-requests")
    for issue, pull in call.visit.repo.pulls():
        for review, comment in reviews.published_comments(pull):
            if comment.id == call.number("id"):
                return issue, review, comment
    raise not_found()


@routes("PATCH", "/pulls/{number:int}")
def update_pull(call: Call) -> Answer:
    issue, pull = call.visit.pull(call.number())
    change = call.body(PullChange)
    apply_change(call, change, change.base)
    return Answer(payloads.pull(call.visit, issue, pull))


@routes("PUT", "/pulls/{number:int}/merge")
def merge_pull(call: Call) -> Answer:
    visit, how = call.visit.bypassing(), call.body(MergeRequest)
    commit = pulls.merge(
        visit, call.number(), how.merge_method, how.sha, how.commit_title, how.commit_message
    )
    return Answer({"sha": commit, "merged": True, "message": "Pull Request successfully merged"})


@routes("PUT", "/pulls/{number:int}/merge-async")
def request_merge(call: Call) -> Answer:
    return Answer(*merge_queue.request(call.visit, call.number(), call.body(merge_queue.Request)))


@routes("GET", "/pulls/{number:int}/merge-async/{uuid}")
def get_merge_result(call: Call) -> Answer:
    return Answer(merge_queue.result(call.visit, call.number(), call.text("uuid")))
