import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.errors import BadInput
from bot.hub import Hub
from bot.hub.bare import BareRepository
from bot.hub.state import VERSION
from tests.support.hub import open_site


def copy_as_a_crash_leaves_it(site, folder):
    shutil.copytree(site.hub_folder, folder / "hub")


def test_a_new_hub_carries_on_from_what_was_answered(site, me, tmp_path):
    site.workflow(on={"issues": []})
    before = site.hub.requests_by("maintainer")
    with ThreadPoolExecutor(4) as pool:
        ids = {issue["id"] for issue in pool.map(me.open_issue, "abcd")}
    me.get("/issues")
    copy_as_a_crash_leaves_it(site, tmp_path)

    with open_site(tmp_path, site.name) as again:
        assert again.hub.requests_by("maintainer") == before + 5
        assert again.maintainer.token == me.token
        assert len(again.queued()) == 4
        assert {issue["id"] for issue in again.maintainer.get("/issues")} == ids
        assert again.maintainer.open_issue()["number"] == 5


@pytest.mark.parametrize("branch_moved", [False, True])
def test_a_merge_cut_short_has_happened_wholly_or_not_at_all(
    site, me, tmp_path, monkeypatch, branch_moved
):
    def move(*args, real=BareRepository.move):
        moved = branch_moved and real(*args)
        copy_as_a_crash_leaves_it(site, tmp_path)
        return moved

    me.open_issue()
    me.open_pull(body="Closes #1")
    monkeypatch.setattr(BareRepository, "move", move)
    me.status("PUT", "/pulls/2/merge", merge_method="squash")

    with open_site(tmp_path, site.name) as again:
        assert again.maintainer.get("/pulls/2")["merged"] == branch_moved
        assert len(again.maintainer.get("/issues")) == (0 if branch_moved else 2)


def test_a_folder_is_served_by_one_hub_at_a_time(first_site):
    second = Hub(first_site.hub_folder, first_site.clock)

    with pytest.raises(BadInput, match="Another hub"), second.serve():
        pass


@pytest.mark.parametrize("rest", [{}, {"users": "of another shape"}])
def test_newer_state_asks_for_an_upgrade_and_is_not_overwritten(first_site, tmp_path, rest):
    newer = json.dumps({"version": VERSION + 1, **rest})
    (tmp_path / "state.json").write_text(newer)

    with pytest.raises(BadInput, match=r"newer App Factory\. Upgrade"):
        Hub(tmp_path, first_site.clock)

    assert (tmp_path / "state.json").read_text() == newer


def test_state_from_before_versions_opens_and_is_saved_with_one(first_site, tmp_path):
    (tmp_path / "state.json").write_text('{"users": {"old": {"id": 7, "login": "old"}}}')

    Hub(tmp_path, first_site.clock).add_user("someone")

    saved = json.loads((tmp_path / "state.json").read_text())
    assert (saved["version"], saved["users"]["old"]["id"]) == (VERSION, 7)


def test_damaged_state_is_reported_and_not_overwritten(first_site, tmp_path):
    (tmp_path / "state.json").write_text("{")

    with pytest.raises(BadInput, match="damaged"):
        Hub(tmp_path, first_site.clock)
    assert (tmp_path / "state.json").read_text() == "{"


def test_the_bot_of_actions_takes_its_real_id_in_older_state(first_site, tmp_path):
    bot = {"id": 7, "login": "github-actions[bot]"}
    (tmp_path / "state.json").write_text(json.dumps({"users": {bot["login"]: bot}}))

    Hub(tmp_path, first_site.clock).add_user("someone")

    assert (
        json.loads((tmp_path / "state.json").read_text())["users"][bot["login"]]["id"] == 41898282
    )
