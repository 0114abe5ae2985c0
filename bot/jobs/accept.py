"""The accept job: the PM agent holds the merged result against the PRD."""

from contextlib import suppress
from functools import partial

from bot.agents import acceptance
from bot.agents.task import stories_of
from bot.core.model.checks import Candidate, CheckRun
from bot.core.model.jobs.accept import Accepted, AcceptSpec
from bot.errors import FactoryError
from bot.jobs import candidates, recheck, scenarios
from bot.jobs.context import JobContext
from bot.jobs.model_in_a_room import ModelInARoom
from bot.jobs.repairs import repairs_for
from bot.jobs.replay import open_replayer
from bot.jobs.summarise import summarise
from bot.workspace.evidence import Recorder
from bot.workspace.tree import Tree


def accept(spec: AcceptSpec, context: JobContext) -> Accepted:
    tree = context.tree_of(spec.base_branch)
    watched, outputs = context.keeping_outputs()
    checks = candidates.check(
        Candidate(base=tree.treeish), spec.environment, watched, spec.green_trees
    )
    runs = tuple(outputs.get(run.command, run) for run in checks.runs)
    judge = _by_scenarios if context.config.review == "model" else _by_reading
    result = judge(spec, context, tree, runs)
    follow_ups = (*result.follow_ups, *repairs_for(result))
    result = result.model_copy(update={"checks": checks, "runs": (*checks.runs, *result.runs)})
    is_wanted = spec.may_follow_up and result.gaps
    result = result.model_copy(update={"follow_ups": follow_ups if is_wanted else ()})
    if spec.summary.recent:
        with suppress(FactoryError):  # the verdict has been paid for, and is worth more
            return result.model_copy(update={"summary": summarise(spec.summary, context)})
    return result


def _by_reading(
    spec: AcceptSpec, context: JobContext, tree: Tree, runs: tuple[CheckRun, ...]
) -> Accepted:
    reply = acceptance.hold_against_prd(context.model, context.config, spec, runs, tree)
    return Accepted(
        verdicts=tuple(acceptance.verdict_of(it, spec) for it in reply.requirements),
        runs=(),
        follow_ups=stories_of(reply.follow_ups),
        how_to_run=reply.how_to_run or spec.prd.how_to_run,
        left_out=reply.left_out,
    )


def _by_scenarios(
    spec: AcceptSpec, context: JobContext, tree: Tree, runs: tuple[CheckRun, ...]
) -> Accepted:
    commit, recorder, start = tree.treeish, Recorder(context.config), spec.started_from
    if start and not context.clone.obtain(start):  # a force push has taken it
        start = None
    with open_replayer(context, spec.environment) as replayer:
        prover = scenarios.Prover(spec, commit, start, replayer, recorder)
        install = prover.planned.install
        rechecks = recheck.recheck(spec, commit, start, install, replayer, recorder)
        replayer.seconds_left = scenarios.SECONDS
        open_room = partial(replayer.installed, commit, install)
        reply = acceptance.hold_against_prd(
            ModelInARoom(context, recorder, acceptance.LIMITS, open_room),
            context.config,
            spec,
            runs,
            tree,
            broken=recheck.failures_among(rechecks, recorder),
            lapses_of=prover.lapses_of,
        )
        how_to_run = prover.how_to_run(reply)
        failure = prover.failure_to_run(how_to_run)
        verdicts, proven = prover.prove(reply, how_to_run)
        cited = {id_ for it in verdicts for id_ in it.cites} | {
            it.cite for it in rechecks if it.cite
        }
        if front_page := prover.front_page(how_to_run):
            cited.add(front_page.record(recorder).id)
    return Accepted(
        verdicts=tuple(verdicts),
        runs=(failure,) if failure else (),
        follow_ups=stories_of(reply.follow_ups),
        how_to_run=how_to_run,
        left_out=reply.left_out,
        evidence=recorder.keep(context.evidence, f"acceptance-{commit[:7]}", cited),
        scenarios=tuple(proven),
        rechecks=recheck.as_judged(rechecks, reply, spec),
    )
