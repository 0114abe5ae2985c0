"""The listen job: a cheap model reads what writers have said that is no command."""

import logging

from bot.agents import triage
from bot.agents.model import WithImages
from bot.core.model.jobs.listen import Heard, ListenSpec, Reading
from bot.core.model.talk import Remark
from bot.errors import FactoryError, NotSetUp
from bot.jobs.context import JobContext
from bot.scan.logs import excerpt
from bot.workspace.tree import Tree

log = logging.getLogger(__name__)

MAX_DIFF = 30_000  # characters
MAX_ANSWER = 6_000


def listen(spec: ListenSpec, context: JobContext) -> Heard:
    readings, problem = {}, ""
    for remark in spec.remarks:
        try:
            readings[remark.key] = _read(spec, remark, context)
        except FactoryError as error:  # the others have been paid for
            log.warning("%s could not be read: %s", remark.key, error)
            if isinstance(error, NotSetUp):
                problem = excerpt(str(error))
    return Heard(readings=readings, problem=problem)


def _read(spec: ListenSpec, remark: Remark, context: JobContext) -> Reading:
    clone = context.clone
    tip, base = clone.fetch_with_base(
        spec.branches.get(remark.about, spec.base_branch), spec.base_branch
    )
    fork = clone.merge_base(base, tip) if tip else None
    diff = clone.diff(fork, tip)[:MAX_DIFF] if tip and fork else ""
    model, choice = (
        WithImages(context.model, context.images(remark.attachments)),
        context.config.model_for("triage"),
    )
    reply = triage.read(model, choice, spec, remark, Tree(clone.git_dir, tip or base), diff)
    if remark.is_a_question and not reply.answer:
        raise FactoryError("The model gave no answer.")
    return Reading(
        answer=excerpt(reply.answer or "", MAX_ANSWER).strip(),
        is_a_wish=reply.wants_a_change,
        task=reply.task,
        holds_the_merge=reply.holds_the_merge,
    )
