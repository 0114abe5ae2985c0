"""The kinds of job by name."""

from typing import Any, assert_never, get_args

from bot.core.model.jobs.registry import JobName
from bot.core.update.jobs import (
    accept,
    audit,
    confirm,
    consult,
    develop,
    learn,
    listen,
    plan,
    prove,
    replay,
    review,
    summarise,
    sync,
)
from bot.core.update.jobs.kind import JobKind


def kind_of(name: JobName) -> JobKind[Any, Any]:  # noqa: C901 (one case a kind)
    match name:
        case "accept":
            return accept.KIND
        case "audit":
            return audit.KIND
        case "confirm":
            return confirm.KIND
        case "consult":
            return consult.KIND
        case "develop":
            return develop.KIND
        case "learn":
            return learn.KIND
        case "listen":
            return listen.KIND
        case "plan":
            return plan.KIND
        case "prove":
            return prove.KIND
        case "replay":
            return replay.KIND
        case "review":
            return review.KIND
        case "summarise":
            return summarise.KIND
        case "sync":
            return sync.KIND
        case _:
            assert_never(name)


KINDS = tuple(map(kind_of, get_args(JobName)))  # the most urgent first
