"""What a ledger of version 1 means today. tests/stories/test_upgrades.py sees its goals through."""

import json
from pathlib import Path

import pytest

from bot.core.model.ledger import Ledger
from bot.core.model.migrate import migrated

VERSION_1 = Path(__file__).parents[2] / "fixtures/release-1/ledger.json"


@pytest.mark.parametrize("is_approved", [True, False])
def test_the_pm_agent_may_mend_the_checks_only_of_a_plan_that_is_not_approved_yet(is_approved):
    old = json.loads(VERSION_1.read_text())
    number, goal = next((number, it) for number, it in old["goals"].items() if it["plan"])
    goal["plan_approved"] = is_approved

    ledger = Ledger.model_validate(migrated(old))

    assert ledger.goals[int(number)].proof.proposal_tried is is_approved
