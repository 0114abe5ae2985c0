"""What one tick costs as goals grow and pile up. Only the tick's own process is measured."""

import json
import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

from bot.clock import SystemClock
from bot.core.model.brief import Brief
from bot.core.model.progress import GoalStatus, Phase, Progress
from bot.core.update.goals import note_finished
from bot.tick import Factory
from tests.benchmarks.graphs import generated
from tests.benchmarks.scratch import scratch
from tests.stories.driver import Driver
from tests.support.hub import open_site

ROUNDS = 21
HEAVY = ("anthropic", "openai", "docker")


def connect(url, name, token, folder, clock):
    where = {"api_url": url, "server_url": url, "repository": name}
    return Factory.connect(**where, token=lambda: token, folder=Path(folder), clock=clock)


def measure(tasks, finished):
    """A tick with nothing to do, on a goal whose first jobs have been dispatched."""
    with scratch() as folder, open_site(folder) as site:
        site.clock.sleep(SystemClock().now() - site.clock.now())
        Driver(site)
        token = site.bot().token
        factory = connect(site.url, site.name, token, folder / "first", site.clock)
        for number in range(10_000, 10_000 + finished):
            stored, now = factory.store.load(), site.clock.now()
            status = GoalStatus(number=number, title="Old", phase=Phase.DONE, started_at=now)
            ledger = stored.ledger.model_copy(deep=True)
            note_finished(ledger, number, now)
            factory.store.save(ledger, [Progress(status=status, plan=generated(6))], stored, "Done")
        factory.submit(Brief(title="Build it", plan=generated(tasks)), key="1", owner="maintainer")
        factory.tick()
        site.hosted.run("gc", "--quiet")  # as GitHub does
        calls, revision = [], factory.store.load().revision
        site.hub.observers.append(calls.append)
        command = [
            sys.executable,
            "-m",
            __spec__.name,
            site.url,
            site.name,
            token,
            folder / "ticks",
        ]
        figures = json.loads(subprocess.check_output(command))
        writes = sum(call.method != "GET" and call.path != "/graphql" for call in calls)
        writes += factory.store.load().revision != revision
        return figures | {"requests": len(calls) / (ROUNDS + 1), "writes": writes}


def tick_alone(url, name, token, folder):
    def tick(number):
        connect(url, name, token, f"{folder}/{number}", SystemClock()).tick()

    seconds = []
    for number in range(ROUNDS):
        start = time.perf_counter()
        tick(number)
        seconds.append(time.perf_counter() - start)
    tracemalloc.start()
    tick(ROUNDS)
    figures = {
        "ms": round(statistics.median(seconds) * 1000),
        "kB": tracemalloc.get_traced_memory()[1] // 1000,
    }
    print(json.dumps(figures | {"heavy imports": sum(name in sys.modules for name in HEAVY)}))


def main():
    for tasks, finished in [(10, 0), (100, 0), (10, 500)]:
        print(f"{tasks} tasks, {finished} finished goals: {measure(tasks, finished)}", flush=True)


if __name__ == "__main__":
    tick_alone(*sys.argv[1:]) if sys.argv[1:] else main()
