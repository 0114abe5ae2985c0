"""The levers behind docs/performance.md. The figures themselves come from `make bench`."""

import subprocess
import sys

from tests.benchmarks.graphs import generated
from tests.benchmarks.simulation import simulate
from tests.stories.scripted import stories


def test_the_longest_remaining_path_starts_first(factory):
    factory.configure(max_parallel=1)

    factory.label_goal(stories("a", "b", "c: b"))

    assert next(iter(factory.script.dev_prompts)) == "b"


def test_a_task_that_expects_to_touch_the_same_file_waits_while_other_work_is_ready(factory):
    factory.configure(max_parallel=2)
    plan = stories("a", "b", "c")
    a, b, c = plan.stories
    a, b = (story.model_copy(update={"files": ("cli.py",)}) for story in (a, b))

    factory.label_goal(
        plan.model_copy(update={"stories": (a, b, c)}), until=lambda goal: goal.tasks
    )

    assert {job.spec.task.id for job in factory.ledger.jobs.values()} == {"a", "c"}


def test_the_benchmark_runs_and_a_goal_beats_its_critical_path():
    figures = simulate(generated(3), seed=0)

    assert figures.over_the_bound < 1
    assert (figures.checks, figures.agent_runs) == (3, 3)
    assert figures.runs <= 3 + 2


def test_a_tick_imports_no_model_or_docker_library():
    code = "import sys, bot.cli, bot.cli.dispatch, bot.cli.workflow_run; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"anthropic", "openai", "docker", "opentelemetry"} & set(loaded)


def test_two_goals_that_end_side_by_side_both_show_it(factory):
    first = factory.label_goal(stories("a"), until=lambda goal: goal.tasks)
    second = factory.label_goal(stories("b", "c", "d: b"))

    assert all("Factory status: Done" in goal.status for goal in (first, second))
