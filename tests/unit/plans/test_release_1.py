import json

import pytest

from bot.core.model.brief import Brief
from bot.frozen import digest
from bot.plans.files import as_release_1_read, read_plan


@pytest.mark.parametrize(
    ("text", "run_id"),  # as release 1 computed it
    [
        (
            json.dumps(
                {
                    "project": "Shop",
                    "description": "Use SQLite.",
                    "userStories": [{"id": "a", "title": "A", "acceptance": "Works", "ui": "Red"}],
                }
            ),
            "fdeec747d0c4ecd8",
        ),
        (
            json.dumps(
                {
                    "tasks": [{"id": 1, "title": "A", "risk": "High"}],
                    "metadata": {"description": "Rules"},
                }
            ),
            "92840977c3f3796e",
        ),
        (
            "# Tasks: Shop\nRules.\n## Phase 1: A\n**I"
            "ndependent Test**:\n- One\n- Two\n### Tests\n- [ ] T001 B",
            "b08cb539588ab722",
        ),
    ],
)
def test_a_run_of_release_1_is_found_although_more_text_is_kept_now(text, run_id):
    plan = read_plan(text.encode(), "plan")
    assert plan.overview
    assert run_id in [digest(Brief(title=it.title, plan=it)) for it in as_release_1_read(plan)]
