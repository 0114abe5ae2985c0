"""The one pull request of a goal that has a branch of its own."""

from collections.abc import Iterator

from bot.core.derive.goal_branch import wants_sync
from bot.core.derive.stops import is_moving
from bot.core.derive.views import GoalView
from bot.core.model.outbox import Key
from bot.core.model.progress import GoalStatus
from bot.core.model.waits import Reason
from bot.core.model.writes import (
    ClosePullRequest,
    DeleteBranch,
    Feature,
    OpenPullRequest,
    RequestReview,
    Write,
)
from bot.frozen import digest


def offer(goal: GoalView, status: GoalStatus) -> Iterator[Write]:
    branch, number, pull_request = goal.record.branch, goal.number, goal.pull_request
    if not branch:
        return
    if is_moving(goal) and goal.is_accepted and not wants_sync(goal):
        feature = Feature(prd=goal.record.prd, status=status)
        default = goal.world.snapshot.base.branch
        yield OpenPullRequest(
            number, number, Key.pull_request(number), feature, branch.name, default
        )
    if not (pull_request and branch.pull_request_number):
        return
    if (wait := status.wait) and wait.reason is Reason.FINAL_REVIEW and wait.who:
        key = f"request/{digest(wait)}"
        yield RequestReview(number, number, key, branch.pull_request_number, wait.who)
    if goal.record.cancelled and pull_request.state == "OPEN":
        yield ClosePullRequest(number, number, "close-pull", branch.pull_request_number)
    if goal.is_complete and goal.base.commit == pull_request.head:
        yield DeleteBranch(number, number, "delete-branch", branch.name, pull_request.base_branch)
