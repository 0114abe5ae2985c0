"""Where a new run costs a slow set-up, a job may wait for a runner that is about to be free."""

from datetime import timedelta

import pytest

from bot.core.update.budget import stop_job
from bot.github import workflows
from tests.stories.scripted import stories

SLOW = timedelta(seconds=90)


def runs(factory):
    return sum(run.workflow.file == workflows.WORK for run in factory.hub.runs())


def waiting(factory):
    jobs = factory.ledger.jobs.values()
    return {f"{job.spec.kind} {job.spec.task.id}" for job in jobs if job.awaits_a_free_runner}


def review_under_way(factory, *graph, set_up=SLOW, **config):
    """The factory has timed one review, and `b` is in the next. `a` is about to be written."""
    factory.set_up = set_up
    factory.configure(**config)
    factory.label_goal(stories("z"))
    factory.stall("develop a", "review b")
    return factory.label_goal(stories("a", "b", *graph))


def test_an_early_start_takes_the_idle_runner_and_the_review_waits_for_the_next(factory):
    goal = review_under_way(factory, "c: a")
    before = runs(factory)

    factory.stall("develop c")
    factory.let_go("develop a")
    assert (factory.jobs, waiting(factory)) == ({"review b", "develop c"}, {"review a"})
    assert "waits for a runner to finish another job" in goal.status

    factory.let_go("review b")
    assert goal.task("a").merged
    assert runs(factory) == before


def test_nothing_waits_where_runners_start_at_once(factory):
    goal = review_under_way(factory, "c: a", set_up=timedelta(0))

    factory.stall("develop c")
    factory.let_go("develop a")

    assert goal.task("a").pull_request
    assert not waiting(factory)


def test_nothing_waits_while_a_new_runner_would_have_plenty_to_do(factory):
    review_under_way(factory, "c: a", "d: c", "e: d", "f: e", max_parallel=3)

    factory.stall("develop c", "review a")
    factory.let_go("develop a")

    assert factory.jobs == {"review a", "review b", "develop c"}


def test_an_agent_whose_work_is_certain_never_waits(factory):
    factory.stall("review x", "develop c", "develop d")
    review_under_way(factory, "c: x", "d: x", "x", start_early=False, max_parallel=5)

    factory.let_go("review x")

    assert {"develop c", "develop d"} <= factory.jobs


def test_each_review_keeps_two_jobs_waiting_and_the_others_get_runs(factory):
    review_under_way(factory, *(f"{id_}: a" for id_ in "cdefgh"), max_parallel=8, max_stories=8)

    factory.stall("review a", *(f"develop {id_}" for id_ in "cdefgh"))
    factory.let_go("develop a")

    assert "review a" in factory.jobs  # certain work is sent for first
    assert len(waiting(factory)) == 4


def test_no_run_is_sent_for_during_the_seconds_of_a_replay(factory):
    factory.set_up = SLOW
    factory.stall("review a", "replay b", "replay c")
    factory.label_goal(stories("a", "b: a", "c: a"))
    before = runs(factory)

    factory.let_go("review a")

    assert (len(factory.jobs), len(waiting(factory)), runs(factory)) == (1, 1, before)


def test_a_run_whose_job_has_gone_takes_the_next_one(factory):
    factory.set_up = SLOW
    factory.stall("develop b")
    goal = factory.label_goal(stories("a", "b: a"), until=lambda goal: "develop b" in factory.jobs)
    (review,) = (job for job in factory.ledger.jobs.values() if job.spec.kind == "review")
    before = runs(factory)

    factory.connect(factory.site.maintainer.token).change_ledger(
        lambda ledger: (stop_job(ledger, ledger.jobs[review.id], factory.clock.now()), "Stop it")
    )
    factory.connect(factory.tokens[max(factory.tokens)]).tick()
    assert waiting(factory) == {"review a"}
    factory.settle()

    assert goal.task("a").merged
    assert runs(factory) == before


@pytest.mark.parametrize("minutes", [11, 60])
def test_a_job_stops_waiting_for_a_review_that_hangs_and_that_is_no_failure(factory, minutes):
    goal = review_under_way(factory, "c: a")
    factory.stall("develop c", "review a")
    factory.let_go("develop a")

    factory.watchdog(after=timedelta(minutes=minutes))

    assert "review a" in factory.jobs
    assert not factory.ledger.goals[goal.number].tasks[goal.task("a").number].retries


def test_the_job_is_done_when_the_runner_that_it_waits_for_dies(factory):
    goal = review_under_way(factory, "c: a")
    factory.stall("develop c")
    factory.let_go("develop a")

    (reviewer,) = (
        it.runner for it in factory.ledger.jobs.values() if it.runner and it.spec.kind == "review"
    )
    factory.kill(reviewer.run_id)
    factory.let_go("review b")

    assert goal.task("a").merged


def test_nothing_waits_for_a_run_that_has_come_and_gone(factory):
    factory.set_up = SLOW
    factory.allow("The goal is paused", "The goal goes on")
    factory.stall("develop a", "develop b")
    goal = factory.label_goal(stories("a", "b"))
    goal.reply("/factory pause")
    factory.let_go("develop a")
    goal.reply("/factory resume", settle=False)
    factory.settle(
        lambda: (
            all(map(factory.ledger.run_of, factory.ledger.jobs.values()))
            and len(factory.ledger.jobs) == 2
        )
    )
    run = factory.ledger.run_of(factory.ledger.job_for(goal.task("a").number))
    goal.reply("/factory pause", settle=False)
    factory.step(run)
    factory.settle()

    goal.reply("/factory resume")

    assert goal.task("a").merged


def test_early_starts_stop_waiting_when_their_blocker_lands(factory):
    agents = {"develop c", "develop d", "develop e"}
    goal = review_under_way(factory, "c: a", "d: a", "e: a", max_parallel=6)
    factory.stall("review a", *agents)
    factory.let_go("develop a")
    assert waiting(factory) & agents

    factory.site.maintainer.do("PUT", f"{goal.task('a').pull_path}/merge", merge_method="squash")
    factory.settle()

    assert agents <= factory.jobs
