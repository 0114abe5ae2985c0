"""What time alone changes: pauses that are over, and things that GitHub is slow to show."""

from bot.core.derive.budget import may_consult
from bot.core.derive.views import GoalView, TaskView
from bot.core.model.goal import Publishing, Work
from bot.core.model.outbox import Key
from bot.core.model.results import Cause
from bot.core.model.task import Submitted, Todo
from bot.core.model.work import BackingOff
from bot.core.update.branches import send_to_dev
from bot.core.update.retries import end_consulting, set_back

MAX_LOOKS_FOR_A_PUSH = 4  # then someone has undone it


def end_lapsed_stops(goal: GoalView) -> None:
    for work in goal.record.with_tasks:
        if isinstance(work.stop, BackingOff) and work.stop.until <= goal.world.now:
            work.stop = None
        elif work.stop and not (may_consult(goal) or goal.world.ledger.job_for(work.number)):
            end_consulting(work)


def await_unseen(goal: GoalView) -> None:
    """Lists lag behind writes, so wait for what was made to show, though not for ever.

    Only for a goal that is moving, and so has no stop.
    """
    record, unseen = goal.record, []
    if isinstance(record.stage, Publishing):
        made = (record.outbox.receipt(Key.sub_issue(it.id)) for it in record.stage.plan.stories)
        known = {*goal.issue.sub_issues, *record.tasks}
        unseen += [f"#{number}" for number in made if number and number not in known]
    if goal.pull_request_number and not goal.pull_request:
        unseen.append(f"#{goal.pull_request_number}")
    # The sync job counts a branch that does not show, and that count has to last.
    if unseen or goal.base.commit:
        _await(goal, record, ", ".join(unseen))
    for task in goal.tasks:
        if not task.ending:
            _await_task(task)


def _await_task(task: TaskView) -> None:
    """Work that does not show is done again, once: the count outlasts that attempt."""
    record, pull_request = task.record, task.pull_request
    if record.stop or (pull_request and pull_request.state == "CLOSED"):
        return
    if isinstance(record.stage, Submitted) and record.stage.head != task.head:
        if record.retries.get(Cause.UNSEEN) == MAX_LOOKS_FOR_A_PUSH:
            send_to_dev(task)
        _await(task.goal, record, f"The branch {record.branch.name}")
    elif record.pull_request_number and not pull_request:
        _await(task.goal, record, f"#{record.pull_request_number}")
    elif not isinstance(record.stage, Todo):
        _await(task.goal, record, "")


def _await(goal: GoalView, work: Work, unseen: str) -> None:
    if unseen:
        set_back(goal, work, Cause.UNSEEN, unseen)
    else:
        work.retries.pop(Cause.UNSEEN, None)
