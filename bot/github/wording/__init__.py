"""All that the bot says: the result first, then what the reader must do, with logs folded."""

from bot.github.wording.environment import as_config, where_to_change
from bot.github.wording.goals import (
    feature_body,
    plan_comment,
    prd_comment,
    prd_markdown,
    report,
    status_comment,
    with_used_up_quota,
)
from bot.github.wording.pulls import pull_request_body, review_body, verdict
from bot.github.wording.replies import reply
from bot.github.wording.summaries import goals_summary, jobs_summary
from bot.github.wording.waits import explain, notice

__all__ = [
    "as_config",
    "explain",
    "feature_body",
    "goals_summary",
    "jobs_summary",
    "notice",
    "plan_comment",
    "prd_comment",
    "prd_markdown",
    "pull_request_body",
    "reply",
    "report",
    "review_body",
    "status_comment",
    "verdict",
    "where_to_change",
    "with_used_up_quota",
]
