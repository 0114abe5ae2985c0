"""Requirements stay proven: replay the scenarios of earlier goals on a later goal's result."""

from bot.agents.acceptance import Acceptance, Breakage
from bot.core.model.evidence import Evidence
from bot.core.model.jobs.accept import AcceptSpec
from bot.core.model.scenario import Recheck, Replay, Script
from bot.jobs.replay import Played, Replayer
from bot.workspace.evidence import Recorder

SECONDS = 20 * 60
MAX_FAILURES = 10  # more most likely have the same cause, and wait until that is mended


def recheck(
    spec: AcceptSpec,
    commit: str,
    start: str | None,
    install: tuple[str, ...],
    replayer: Replayer,
    recorder: Recorder,
) -> list[Recheck]:
    """Those that have waited longest go first, and then the newest. `install` is today's."""
    replayer.seconds_left = SECONDS
    least_urgent_first = sorted(spec.scenarios, key=lambda it: it.times_skipped)
    found: list[Recheck] = []
    failed: dict[int, Script] = {}  # by place in `found`
    for scenario in reversed(least_urgent_first):
        if len(failed) >= MAX_FAILURES:
            found.append(Recheck(requirement=scenario.requirement, replay=Replay.SKIPPED))
            continue
        played = _replay(scenario.script, commit, install, replayer)
        has_failed = played.replay in (Replay.FAILED, Replay.FLAKY)
        if played.replay is Replay.FAILED:
            failed[len(found)] = scenario.script
        found.append(
            Recheck(
                requirement=scenario.requirement,
                replay=played.replay,
                cite=played.record(recorder).id if has_failed else None,
                new_install=None if played.script == scenario.script else install,
            )
        )
    has_another_cause = bool(spec.other_goals) or spec.is_behind
    for index, script in failed.items():
        if start and replayer.play_once(script, start).replay is Replay.FAILED:
            changes = {"failed_before": True, "is_deferred": has_another_cause}
            found[index] = found[index].model_copy(update=changes)
    return found


def _replay(script: Script, commit: str, install: tuple[str, ...], replayer: Replayer) -> Played:
    """A project may change how it is installed, and that alone breaks no requirement."""
    played = replayer.replay(script, commit)
    if played.replay is Replay.FAILED and replayer.failed_install(commit, script.install):
        anew = replayer.replay(script.model_copy(update={"install": install}), commit)
        if anew.replay is Replay.PASSED:
            return anew
    return played


def failures_among(rechecks: list[Recheck], recorder: Recorder) -> list[tuple[Recheck, Evidence]]:
    """The PM agent refers to them by their place in this list, from 1."""
    return [(it, recorder.pieces[it.cite]) for it in rechecks if it.is_broken and it.cite]


def as_judged(rechecks: list[Recheck], reply: Acceptance, spec: AcceptSpec) -> tuple[Recheck, ...]:
    said = {it.number: it for it in reply.broken}
    broken = [it for it in rechecks if it.is_broken]
    judged = {
        recheck: _judged(recheck, said[number], spec)
        for number, recheck in enumerate(broken, 1)
        if number in said and said[number].reason.strip()
    }
    return tuple(judged.get(it, it) for it in rechecks)


def _judged(recheck: Recheck, breakage: Breakage, spec: AcceptSpec) -> Recheck:
    is_deferred = breakage.by_another_goal and bool(spec.other_goals)
    return recheck.model_copy(
        update={
            "reason": breakage.reason,
            "is_deferred": is_deferred,
            "is_retired": breakage.was_meant and not is_deferred,
        }
    )
