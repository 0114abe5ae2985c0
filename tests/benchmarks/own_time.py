"""The factory's own time a task: `factory run` with an agent and a check that take none."""

import json
import sys
import time
from statistics import median

from tests.benchmarks.graphs import generated
from tests.benchmarks.scratch import scratch
from tests.support.cli import factory, report_of
from tests.support.user_repository import UserRepository
from tests.system.test_run_with_a_plan import BUILD, CONFIG, TEN_STORIES, config

GRAPHS = (TEN_STORIES, {story.id: story.depends_on for story in generated(30).stories})


def build(graph):
    """The seconds and the requests that a task took."""
    stories = [
        {"id": name, "title": f"Story {name}", "depends_on": blockers}
        for name, blockers in graph.items()
    ]
    with scratch() as folder:
        plan = folder / "prd.json"
        plan.write_text(json.dumps({"title": "Shop", "stories": stories}))
        project = UserRepository.create(folder / "shop", {CONFIG: config(BUILD), "built/.keep": ""})
        start = time.perf_counter()
        report = report_of(factory("run", "-p", project.path, "--prd", plan, "--json"))
        seconds = time.perf_counter() - start
    assert [task["state"] for task in report["tasks"]] == ["merged"] * len(stories)
    return seconds / len(stories), report["github_requests"] / len(stories)


def main(repeats=3):
    for graph in GRAPHS:
        seconds, requests = zip(*(build(graph) for _ in range(repeats)), strict=True)
        print(
            f"{len(graph)} tasks: {median(seconds):.2f} s a task"
            f" ({min(seconds):.2f} to {max(seconds):.2f}), {median(requests):.1f} requests a task"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
