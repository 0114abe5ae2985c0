"""Requirements stay proven: what a finished goal does to the repository's scenarios."""

from bot.core.model.jobs.accept import Accepted
from bot.core.model.scenario import Recheck, Replay, Scenario

MAX_SCENARIOS = 200  # every tick fetches them


def scenarios_after(known: tuple[Scenario, ...], result: Accepted) -> tuple[Scenario, ...]:
    """One that failed is retired: the goal meant the change, or a person took it as it is."""
    rechecks = {it.requirement.id: it for it in result.rechecks}
    restated = {it.requirement.text for it in result.scenarios}
    kept = []
    for scenario in known:
        recheck = rechecks.get(scenario.requirement.id)
        is_retired = recheck and recheck.replay is Replay.FAILED and not recheck.is_deferred
        if not is_retired and scenario.requirement.text not in restated:
            kept.append(_after(scenario, recheck) if recheck else scenario)
    return (*kept, *result.scenarios)[-MAX_SCENARIOS:]


def _after(scenario: Scenario, recheck: Recheck) -> Scenario:
    script = scenario.script
    if recheck.new_install is not None:
        script = script.model_copy(update={"install": recheck.new_install})
    times_skipped = scenario.times_skipped + 1 if recheck.replay is Replay.SKIPPED else 0
    return Scenario(requirement=scenario.requirement, script=script, times_skipped=times_skipped)
