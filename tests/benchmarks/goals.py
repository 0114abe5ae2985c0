"""Whole goals on the virtual clock: how close to the bound, and at what cost a task."""

import argparse
import gc
import logging
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from tests.benchmarks.graphs import from_file, generated
from tests.benchmarks.simulation import simulate

# Each with the most seeds that it gets.
CONDITIONS = {
    "usual": ({}, 20),
    "rejections": ({"rejected": 0.2}, 20),
    "rejections-no-early-starts": ({"rejected": 0.2, "start_early": False}, 20),
    "ten-runners": ({"runners": 10}, 5),
    "hourly-person": ({"person_looks_every": 3600}, 5),
}
COLUMNS = {
    "minutes": lambda it, tasks: it.minutes,
    "over the bound": lambda it, tasks: it.over_the_bound,
    "runs": lambda it, tasks: it.runs,
    "agent runs": lambda it, tasks: it.agent_runs,
    "checks a task": lambda it, tasks: it.checks / tasks,
    "requests a task": lambda it, tasks: it.requests / tasks,
    "pushes a task": lambda it, tasks: it.pushes / tasks,
    "runner minutes a task": lambda it, tasks: it.runner_minutes / tasks,
    "over work and set-up": lambda it, _: it.runner_minutes / (it.work_minutes + it.set_up_minutes),
    "over work alone": lambda it, _: it.runner_minutes / it.work_minutes,
}


def prepare():
    gc.set_threshold(100_000)  # it shortens the wait, and the virtual clock does not notice
    logging.disable(logging.WARNING)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plans", nargs="*", type=Path, help="plan files; else a generated plan")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", choices=CONDITIONS, action="append")
    options = parser.parse_args()
    plans = {path.name: from_file(path) for path in options.plans} or {"generated": generated(10)}
    with ProcessPoolExecutor(initializer=prepare) as pool:
        rows = []
        for title in options.only or CONDITIONS:
            conditions, most = CONDITIONS[title]
            for name, plan in plans.items():
                seeds = range(min(options.seeds, most))
                runs = [pool.submit(simulate, plan, seed=seed, **conditions) for seed in seeds]
                rows.append((name, len(plan.stories), title, runs))
        print("plan", "tasks", "conditions", "seeds", *COLUMNS, sep=" | ")
        for name, tasks, title, runs in rows:
            found = [run.result() for run in runs]
            medians = (median(figure(it, tasks) for it in found) for figure in COLUMNS.values())
            print(
                name,
                tasks,
                title,
                len(runs),
                *(round(it, 3) for it in medians),
                sep=" | ",
                flush=True,
            )


if __name__ == "__main__":
    main()
