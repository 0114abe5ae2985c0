"""The audit job: test a commit that has landed with a tree that nobody had tested."""

from bot.core.model.checks import Candidate
from bot.core.model.jobs.audit import Audited, AuditSpec
from bot.errors import FactoryError
from bot.jobs import candidates
from bot.jobs.context import JobContext


def audit(spec: AuditSpec, context: JobContext) -> Audited:
    context.clone.fetch(spec.base_branch)
    if not context.clone.obtain(spec.commit):
        raise FactoryError(f"Commit {spec.commit[:12]} is no longer there.")
    candidate = Candidate(base=spec.commit)
    return Audited(checks=candidates.check(candidate, spec.environment, context, spec.green_trees))
