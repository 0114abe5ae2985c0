"""Try the factory, and the facts that it relies on, in a scratch repository on GitHub."""

import argparse
import sys
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

from bot.errors import FactoryError, NotSetUp
from bot.remote import Target
from tests.live import trial
from tests.live.probes import FAILED, HELD, SKIPPED
from tests.live.scratch import Scratch


def run(repository, sandbox, folder):
    """Return whether no probe failed."""
    scratch = Scratch(Target.find(folder, repository), folder)
    first_commit = scratch.claim()
    if not scratch.client.get("/actions/permissions/workflow")["can_approve_pull_request_reviews"]:
        raise NotSetUp(
            "In Settings > Actions > General, tick “Allow GitHub Actions to create and approve"
            " pull requests”."
        )
    counts = Counter()
    try:
        scratch.clean_up(first_commit)  # after a test that was killed
        trial.set_up(scratch, sandbox)
        for fact, outcome, detail in trial.findings(scratch):
            print(f"{outcome:7}", fact, flush=True)
            if detail:
                print(textwrap.indent(detail, " " * 8), flush=True)
            counts[outcome] += 1
    finally:
        scratch.clean_up(first_commit)
    print(
        f"{counts[HELD]} held, {counts[FAILED]} failed, {counts[SKIPPED]} skipped."
        f" {repository} is cleaned up."
    )
    return not counts[FAILED]


def main():
    parser = argparse.ArgumentParser(prog="make test-live", description=__doc__)
    parser.add_argument("repository", metavar="REPO=OWNER/NAME")
    parser.add_argument("--sandbox", choices=["docker", "host"], default="docker")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(0 if run(options.repository, options.sandbox, Path(folder)) else 1)
    except (FactoryError, TimeoutError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
