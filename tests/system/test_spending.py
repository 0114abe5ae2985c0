"""Agents that never stop spending, as processes side by side. Model replies are scripted."""

import json
import time

import pytest
import yaml

from bot.demo.scripted_model import Text
from bot.serving import serve_on_loopback
from tests.support.cli import factory, report_of
from tests.support.scripted_model import ScriptedModel
from tests.support.user_repository import UserRepository

MODEL, BUDGET, AGENTS = "claude-sonnet-5-6", 10, 5
CALL = {"model": MODEL, "max_tokens": 9, "messages": [{"role": "user", "content": "Go on."}]}
SPEND = f"""
spend() {{
  while curl --silent --fail --output /dev/null "$ANTHROPIC_BASE_URL/v1/messages" \\
    -H "x-api-key: $ANTHROPIC_API_KEY" -H 'anthropic-version: 2023-06-01' -d '{json.dumps(CALL)}'
  do :; done
}}
echo begun > "$FACTORY_TASK.txt"
spend & spend & wait
exit 1
"""


@pytest.mark.parametrize("key", ["budget_usd", "daily_budget_usd"])
def test_five_agents_overshoot_the_budget_by_at_most_one_call_each(tool, tmp_path, key):
    tool("curl")
    config = {"sandbox": "host", "engine": "command", "command": ["sh", "-c", SPEND]}
    config |= {"review": "checks", "checks": ["true"], key: BUDGET}
    config |= {"prices": {MODEL: {"input": 1, "output": 5_000}}}
    files = {".github/factory.yml": yaml.safe_dump(config)}
    project = UserRepository.create(tmp_path / "project", files)
    stories = [{"id": str(n), "title": "Spend", "depends_on": []} for n in range(AGENTS)]
    (tmp_path / "prd.json").write_text(json.dumps({"stories": stories}))

    def slowly(request):
        time.sleep(1)  # so that all five are at work before the money is gone
        return Text("A scripted reply.")

    model = ScriptedModel(slowly)
    with serve_on_loopback(model.app) as url:
        env = {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": url}
        ended = factory(
            "run", "-p", project.path, "--prd", tmp_path / "prd.json", "--json", env=env
        )

    report = report_of(ended, exit_code=3)
    one_call = report["cost_usd"] / len(model.requests)
    assert one_call < BUDGET / 20
    assert BUDGET <= report["cost_usd"] <= BUDGET + AGENTS * one_call
    assert f"higher `{key}`" in ended.stderr
