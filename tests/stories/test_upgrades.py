"""A goal that an earlier release left half done is finished. Mend the code, never the fixtures."""

import json
from collections import Counter
from pathlib import Path

import pytest

from tests.fixtures.stopped_goals import GOAL, MOMENTS, PROOF_FAILED, carry_on, resumed

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", MOMENTS)
def test_a_goal_that_release_1_stopped_ends_with_nothing_done_twice(tmp_path, name):
    saved, moment = FIXTURES / "release-1/stopped-goals", MOMENTS[name]
    under_release_1 = json.loads((saved / f"{name}.json").read_text())

    with resumed(saved / f"{name}.tar.xz", moment, tmp_path) as factory:
        sequel = carry_on(factory, moment)

        assert sequel["alone"] == under_release_1["alone"]
        assert sequel["in the end"] == under_release_1["in the end"]
        allowed = Counter(under_release_1["agent runs"], Lessons=1)  # which it did not draw
        assert not Counter(sequel["agent runs"]) - allowed
        goal = factory.goal(GOAL)
        assert sum(PROOF_FAILED in it for it in goal.comments) == (1 if name == "red-base" else 0)
        assert goal.done
        assert "Factory status: Done" in goal.status
        assert not factory.ledger.goals
        assert GOAL in factory.ledger.finished
