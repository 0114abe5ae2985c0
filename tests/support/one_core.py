"""A pytest plugin that keeps each xdist worker, and what it starts, on a core of its own.

A story hands over between the client, the hub and git thousands of times, and only one of them runs
at a time. Waking the next on another worker's core leaves this core idle meanwhile.
"""

import os


def pytest_configure(config):
    if hasattr(config, "workerinput") and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        number = int(config.workerinput["workerid"].removeprefix("gw"))
        os.sched_setaffinity(0, {cores[number % len(cores)]})
