"""QA's part of a review: it reads the patch, and uses the merged tree in a room of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bot.agents import qa
from bot.agents.model import Model, WithImages
from bot.core.model.checks import Candidate
from bot.core.model.evidence import Evidence
from bot.core.model.jobs.review import ReviewSpec
from bot.core.model.verdict import Judgement
from bot.errors import FactoryError
from bot.jobs.candidates import commit_of
from bot.jobs.context import JobContext
from bot.jobs.model_in_a_room import ModelInARoom
from bot.jobs.set_up import SetUp, set_up_room
from bot.workspace.evidence import Recorder
from bot.workspace.room import Ran


def judge(
    spec: ReviewSpec, context: JobContext, base: str, patch: qa.Patch
) -> tuple[Judgement, tuple[Evidence, ...]]:
    model: Model = context.model
    recorder = Recorder(context.config)
    if context.config.review == "model":
        open_room = partial(_room, spec, context, base, recorder)
        model = ModelInARoom(context, recorder, qa.limits_for(patch.diff), open_room)
    model = WithImages(model, context.images(spec.attachments))
    judgement = qa.judge(model, context.config, spec, patch, recorder)
    cited = {id_ for it in judgement.criteria for id_ in it.cites}
    cited.update(id_ for it in judgement.findings for id_ in it.cites)
    return judgement, recorder.keep(context.evidence, f"review-{spec.head[:7]}", cited)


@contextmanager
def _room(spec: ReviewSpec, context: JobContext, base: str, recorder: Recorder) -> Iterator[SetUp]:
    commit = commit_of(Candidate(base=base, heads=(spec.head,)), context.clone)
    with set_up_room(context, commit, spec.environment, is_base=False) as ready:
        if failed := ready.failed_setup:
            if not spec.environment.by_ci:  # it has passed for the checks, so no agent can mend it
                raise FactoryError(f"`{failed.command}` failed in QA's room.\n{failed.log}")
            # No gate relies on it then. QA is told, and judges whether the patch is the cause.
            recorder.record("command", failed.command, Ran(None, failed.log))
        yield ready
