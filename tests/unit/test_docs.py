"""The manual's configs parse, its table of waits is complete, and its links lead somewhere."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot.config import CONFIG_PATH, Config, parse_config
from bot.core.model.results import Cause
from bot.core.model.waits import Reason, Wait
from bot.core.update.retries import cap_of
from bot.github.wording.waits import explain, remedy

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
FENCED = re.compile(r"^([ >]*)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)

# The factory never gives up for these. They show as other waits, or as a question.
NEVER_GIVEN_UP = {Cause.UNSETTLED, Cause.OUT_OF_BUDGET, Cause.QUESTION}


def name_of(page):
    return str(page.relative_to(ROOT))


def configs_in(page):
    """Its YAML blocks, but for those whose first line names another file."""
    blocks = (text for _, kind, text in FENCED.findall(page.read_text()) if kind == "yaml")
    return [text for text in blocks if not re.match(rf"# (?!{CONFIG_PATH})\S+\.ya?ml\n", text)]


@pytest.mark.parametrize(
    "page", [it for it in PAGES if configs_in(it) and it.name != "plan-files.md"], ids=name_of
)
def test_each_config_in_the_manual_parses(page):
    configs = [parse_config(text) for text in configs_in(page)]

    assert any(config != Config() for config in configs)


def test_each_example_is_a_complete_config():
    page = DOCS / "examples.md"
    configs = [parse_config(text) for text in configs_in(page)]

    assert len(configs) == page.read_text().count("\n## ")
    assert all(it.image and it.setup and it.checks and it.daily_budget_usd for it in configs)


def rows_under(heading):
    """The cells of each row of that section, by the words of the bot that the row quotes."""
    section = (DOCS / "troubleshooting.md").read_text().split(f"\n## {heading}\n")[1]
    rows = re.findall(r"^\| “(.+?)”.*? \| (.+) \|$", section.split("\n## ")[0], re.MULTILINE)
    return {quote: cells.split(" | ") for quote, cells in rows}


def is_quoted(quote, text):
    return re.search(".+".join(map(re.escape, quote.split("…"))), text) is not None


def words_of(reason):
    detail = f"{CONFIG_PATH}, line 1" if reason is Reason.BAD_CONFIG else "#2"
    wait = Wait(reason=reason, cause=Cause.OUTAGE, until=datetime.now(UTC), detail=detail)
    return remedy(wait) if reason is Reason.BACKING_OFF else explain(wait)


def words_on_giving_up(cause):
    return explain(Wait(reason=Reason.GAVE_UP, cause=cause))


@pytest.mark.parametrize("reason", [it for it in Reason if it is not Reason.GAVE_UP])
def test_each_wait_has_one_row(reason):
    quotes = [it for it in rows_under("Every wait") if is_quoted(it, words_of(reason))]

    assert len(quotes) == 1, words_of(reason)


@pytest.mark.parametrize("cause", [it for it in Cause if it not in NEVER_GIVEN_UP])
def test_each_cause_for_giving_up_has_a_row_with_its_limit(cause):
    rows = rows_under("When the factory gives up")
    cap = cap_of(cause, Config(max_bounces=99))

    limits = [row[0] for quote, row in rows.items() if is_quoted(quote, words_on_giving_up(cause))]

    assert limits == ["`max_bounces`" if cap == 99 else str(cap)], words_on_giving_up(cause)


@pytest.mark.parametrize(
    ("heading", "said"),
    [
        ("Every wait", [words_of(it) for it in Reason]),
        ("When the factory gives up", [words_on_giving_up(it) for it in Cause]),
    ],
    ids=["waits", "causes"],
)
def test_no_row_quotes_what_the_bot_no_longer_says(heading, said):
    stale = [it for it in rows_under(heading) if not any(is_quoted(it, text) for text in said)]

    assert stale == []


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_relative_link_resolves(page):
    without_code = re.sub(r"`[^`\n]+`", "", prose_of(page))
    links = re.findall(r"\]\((?![a-z]+:)([^)\s]+)\)", without_code)

    assert [link for link in links if not resolves(link, page)] == []
