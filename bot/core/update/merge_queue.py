"""What becomes of a pull request that GitHub's merge queue has not merged."""

from bot.core.derive.ci import MAX_CI_TIME, as_check_runs, red_on_the_base
from bot.core.derive.train import SHOWS_WITHIN, is_objected_to
from bot.core.derive.views import TaskView
from bot.core.model.results import Cause
from bot.core.model.snapshot import CiRun, CiState
from bot.core.model.task import Enqueued
from bot.core.model.verdict import Feedback
from bot.core.update.branches import leave_merge_queue, send_to_dev
from bot.core.update.retries import set_back
from bot.frozen import digest


def follow_merge_queue(task: TaskView, stage: Enqueued) -> None:
    if not (pull_request := task.pull_request):
        return
    ejection = pull_request.ejection
    if ejection and ejection.at < stage.at.replace(microsecond=0):  # GitHub counts seconds
        ejection = None
    patience = MAX_CI_TIME if pull_request.in_queue else SHOWS_WITHIN
    if not ejection and task.goal.world.now < stage.at + patience:
        return
    was_dropped = task.review and not is_objected_to(task)
    leave_merge_queue(task, stage)
    if not was_dropped:
        return
    failures = [run for run in (ejection.ci if ejection else ()) if run.state is CiState.FAILED]
    if own := [run for run in failures if run.name not in red_on_the_base(task)]:
        _send_back(task, stage.head, own)
    lines = [f"{run.name} failed there. {run.summary}".strip() for run in failures]
    if ejection and ejection.reason:
        lines.append(f"GitHub's reason: {ejection.reason}")
    detail = "\n".join([f"#{task.record.pull_request_number}", *lines])
    set_back(task.goal, task.record, Cause.DEQUEUED, detail)


def _send_back(task: TaskView, head: str, failures: list[CiRun]) -> None:
    """Once for a commit: if the agent found nothing to change, it would find nothing again."""
    mark = digest(head, "merge queue")
    if not task.review or mark in task.record.ci_tried:
        return
    task.record.ci_tried.append(mark)
    runs = as_check_runs(failures)
    merge_check = task.review.merge_check.model_copy(update={"runs": runs})
    send_to_dev(task, Feedback(merge_check=merge_check, by_ci=True))
