"""Random graphs with early starts and a train: conflicts of text and of meaning, rejections,
dropped tasks and dying runners, while people push."""

import os
import random
import re
from datetime import timedelta

import pytest

from tests.stories.driver import Driver
from tests.stories.scripted import rejects, stories, writes
from tests.support.hub import open_site

SOAK = bool(os.environ.get("SOAK"))  # `make test` takes a sample
# Two files that claim the same port are each fine alone.
CHECK = "! cat /dev/null *.port 2>/dev/null | sort | uniq -d | grep ."


def is_green(factory, commit):
    ports = factory.site.hosted.run("grep", "-h", ".", commit, "--", "*.port", check=False).text
    return len(ports.split()) == len(set(ports.split()))


class Mishaps:
    """Now and then, a person drops a task that is under way, or its runner dies."""

    def __init__(self, factory, chance):
        self.factory, self.chance, self.left = factory, chance, 2

    def __call__(self):
        factory, jobs = self.factory, self.factory.ledger.jobs.values()
        at_work = [job for job in jobs if job.runner and job.issue != job.goal]
        if not (at_work and self.left and self.chance.random() < 0.1):
            return
        job, self.left = self.chance.choice(at_work), self.left - 1
        if self.chance.random() < 0.5:
            factory.goal(job.issue).reply("/factory skip", settle=False)
        elif job.runner.run_id in factory.runners:
            factory.kill(job.runner.run_id)


@pytest.mark.parametrize("seed", range(30) if SOAK else (1, 2))
def test_every_commit_that_the_factory_lands_is_green_or_is_reported(tmp_path, seed):
    chance, ids = random.Random(seed), list("abcde")

    def port():
        return f"{chance.randrange(4)}\n"

    def attempts(id_):
        first = {f"{id_}.port": port()} | ({"README.md": id_} if chance.random() < 0.5 else {})
        later = ({f"{id_}.port": f"{id_}{n}\n", "README.md": id_} for n in range(20))
        return list(map(writes, [first, *later]))

    def someone_pushes(call):
        in_the_instant = "/git/ref/heads/main" in call.path
        if chance.random() < (0.3 if in_the_instant else 0.01):
            taken = factory.site.hosted.run("grep", "-h", ".", "main", "--", "*.port", check=False)
            if (mine := port()).strip() not in taken.text.split():
                factory.push({"person.port": mine})

    with open_site(tmp_path) as site:
        factory = Driver(site, seed)
        factory.configure(checks=[CHECK], max_bounces=9)
        factory.set_up = timedelta(seconds=90 * (seed % 2))
        factory.between_steps = Mishaps(factory, chance)
        factory.hub.observers.append(someone_pushes)
        graph = [
            f"{id_}: {' '.join(it for it in ids[:n] if chance.random() < 0.35)}"
            for n, id_ in enumerate(ids)
        ]
        dev = {id_: attempts(id_) for id_ in ids}
        qa = {id_: [rejects("Wrong.")] for id_ in ids if chance.random() < 0.2}
        goal = factory.label_goal(stories(*graph), dev=dev, qa=qa)
        factory.hub.observers.clear()

        reports = "".join(comment for comment in goal.comments if "checks fail on" in comment)
        landed = [line.split()[0] for line in factory.history() if re.search(r"\(#\d+\)$", line)]
        assert landed
        assert all(is_green(factory, commit) or commit in reports for commit in landed)
        for id_, task in goal.tasks.items():
            assert (factory.file(f"{id_}.port") is not None) == task.merged
        if not goal.done:  # a red base, which only a person can mend, is the one excuse
            assert not is_green(factory, "main")
            assert "checks fail on" in reports
            assert any("factory:needs-human" in it.labels for it in (goal, *goal.tasks.values()))
        factory.allow("the base moved during the merge", "skipped", "has ended")
        factory.allow(*() if goal.done else ("base branch", "untouched base", "falls short"))
        factory.check_comments()
