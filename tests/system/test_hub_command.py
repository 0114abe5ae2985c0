import signal
import time

import httpx

from bot.demo import sample
from bot.demo.script import GOAL, Script
from bot.demo.scripted_model import ScriptedModel
from bot.serving import serve_on_loopback
from tests.support.cli import finish, start
from tests.support.user_repository import UserRepository


def test_an_issue_labelled_through_the_hubs_api_is_built_and_closed(tmp_path):
    sample.create(tmp_path)
    model = ScriptedModel(Script())
    with serve_on_loopback(model.app) as url:
        hub = start("hub", env={"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": model.key})
        try:
            _, *lines = (hub.stdout.readline().strip() for _ in range(6))
            said = dict(line.split(maxsplit=1) for line in lines)
            UserRepository(tmp_path).git(*said["Push"].split()[1:])
            api = httpx.Client(
                base_url=f"{said['URL']}/repos/{said['Repository']}",
                headers={"Authorization": f"Bearer {said['Token']}"},
            )
            api.post("issues", json={"title": GOAL, "labels": ["factory:go"]}).raise_for_status()

            deadline = time.monotonic() + 180
            while api.get("issues/1").json()["state"] == "open":
                assert time.monotonic() < deadline
                time.sleep(0.5)
            pulls = api.get("pulls", params={"state": "all"}).json()
        finally:
            hub.send_signal(signal.SIGINT)
        ended = finish(hub, seconds=20)

    assert [bool(pull["merged_at"]) for pull in pulls] == [True] * 4
    assert (ended.returncode, ended.stderr) == (0, "")
