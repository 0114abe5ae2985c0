import io
import json

import pytest
from rich.console import Console

from bot.cli import status
from bot.cli.output.status import Overview, show_overview
from bot.cli.terminal import Terminal
from bot.clock import SystemClock
from bot.core.model.lesson import Lesson
from bot.errors import BadInput, NotSetUp
from bot.git import GitDir
from bot.github.store import GitLedgerStore
from tests.stories.driver import Driver
from tests.stories.scripted import asks, stories
from tests.support.doctor import invoke
from tests.support.hub import open_site


@pytest.fixture(scope="module")
def factory(tmp_path_factory):
    """Goal 1 is done. In goal 4, `b` has a question and `c` waits for `b`."""
    with open_site(tmp_path_factory.mktemp("status")) as site:
        factory = Driver(site)
        factory.store = GitLedgerStore(GitDir.create(site.folder / "ledger.git"), factory.remote)
        factory.label_goal(stories("a"))
        factory.label_goal(stories("b", "c: b"), dev={"b": [asks("UTC or local?")]})
        yield factory


def test_active_goals_show_their_tasks_and_waits_and_finished_ones_a_line(factory):
    shown = invoke(status.command, factory.site).stdout
    assert "#4 Add a small feature" in shown
    assert "c  Story c: blocked" in shown
    assert "b (#5): I have a question. Reply here" in shown
    assert "\n    UTC or local?\n" in shown
    assert "#1  Add a small feature (done · 1 of 1 merged · $0.00" in shown


def test_lessons_are_listed():
    lesson = Lesson(number=3, text="Use UTC.", source="ada on #2", paths=("db/",))
    console = Console(file=io.StringIO(), width=100)

    show_overview(Terminal(console), SystemClock(), Overview(repository="a/b", lessons=(lesson,)))

    assert "Lesson 3: Use UTC. (from ada on #2, for `db/`)" in console.file.getvalue()


def test_a_terminal_gets_the_table_of_a_local_run(factory):
    console = Console(file=io.StringIO(), force_interactive=True, width=100)
    overview = Overview.of(factory.connect(factory.site.maintainer.token))
    show_overview(Terminal(console), factory.clock, overview)
    assert "! needs-human" in console.file.getvalue()


def test_one_goal_is_shown_alone_even_if_it_is_finished(factory):
    shown = invoke(status.command, factory.site, "1").stdout
    assert "a  Story a: merged, attempt 1, PR #3" in shown
    assert "Story b" not in shown


def test_a_reader_gets_one_json_object_and_nothing_is_written(factory):
    site, exchanges = factory.site, []
    site.hub.observers.append(exchanges.append)
    refs = site.hosted.run("for-each-ref").text

    report = json.loads(invoke(status.command, site, "--json", login="stranger").stdout)

    assert [task["state"] for task in report["active"][0]["tasks"]] == ["needs-human", "blocked"]
    assert [goal["number"] for goal in report["finished"]] == [1]
    assert {it.method for it in exchanges if it.path != "/graphql"} == {"GET"}
    assert site.hosted.run("for-each-ref").text == refs


def test_a_repository_without_goals_says_how_to_start_one(factory):
    assert "put the label factory:go" in invoke(status.command, factory.site.another()).stdout


def test_an_unknown_goal_repository_or_token_is_named(factory):
    with pytest.raises(BadInput, match="#2 is not a goal"):
        invoke(status.command, factory.site, "2")
    with pytest.raises(BadInput, match="has no repository owner/typo"):
        invoke(status.command, factory.site, "--repo", "owner/typo")
    with pytest.raises(NotSetUp, match="The token was refused"):
        invoke(status.command, factory.site, env={"GH_TOKEN": "expired"})


def test_the_log_of_a_finished_goal_has_its_own_events_oldest_first(factory):
    events = json.loads(invoke(status.command, factory.site, "--log", "1", "--json").stdout)[
        "events"
    ]
    lines = [it["event"] for it in events]

    assert {it["goal"] for it in events} == {1}
    assert lines.index("develop-2-3 finished: developed") < lines.index("wrote merge/2")
    assert "#1 wrote merge/2" in invoke(status.command, factory.site, "--log", "1").stdout


def test_the_log_without_a_goal_has_them_all_and_an_unknown_goal_is_named(factory):
    shown = invoke(status.command, factory.site, "--log").stdout
    assert "#1 wrote status" in shown
    assert "#4 wrote status" in shown
    assert "Nonce" not in shown
    assert "no history yet" in invoke(status.command, factory.site.another(), "--log").stdout
    with pytest.raises(BadInput, match="#2 is not a goal"):
        invoke(status.command, factory.site, "--log", "2")


def test_the_closing_report_has_a_timeline_and_the_runner_minutes(factory):
    report = factory.site.maintainer.get("/issues/1/comments")[-1]["body"]
    assert "runner minute" in report
    assert "```mermaid\ngantt" in report
