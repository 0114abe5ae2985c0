"""After a change of wording, `python -m tests.unit.github.test_wording` writes wording.md anew."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot.core.model.progress import GoalStatus, Phase, TaskState, TaskStatus
from bot.core.model.results import Cause
from bot.core.model.waits import Reason, Wait
from bot.github import wording
from bot.github.wording.markdown import prose
from tests.unit.github.wording_examples import EXAMPLES

NOW = datetime(2026, 1, 5, 9, tzinfo=UTC)
SHOWN = Path(__file__).with_name("wording.md")


def shown():
    _, *parts = re.split(r"^# ▸ (.+)$", SHOWN.read_text(), flags=re.MULTILINE)
    return {name: text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_kind_of_comment_reads_as_shown(name):
    assert EXAMPLES[name] == shown().get(name), __doc__


def test_nothing_is_shown_that_the_bot_no_longer_says():
    assert shown().keys() <= EXAMPLES.keys()


def test_an_odd_title_breaks_neither_the_table_nor_the_graph():
    task = TaskStatus(id="a", number=2, title='a | "b"]\n```<c>', state=TaskState.READY)
    status = GoalStatus(number=1, title="G", phase=Phase.BUILDING, tasks=(task,), started_at=NOW)

    comment = wording.status_comment(status)

    assert r'| #2 a \| "b"] ```&lt;c> | ready |' in comment
    assert 't2["#35;2 a #124; #34;b#34;#93; #96;#96;#96;#60;c#62;"]' in comment


@pytest.mark.parametrize(
    ("text", "shown_as"),
    [
        ("It prints <!-- and <details>", "It prints &lt;!-- and &lt;details>"),
        ("`<li>` if a < b", "`<li>` if a < b"),
        ("```\nnever closed", "> ```\n> never closed"),
    ],
)
def test_a_models_text_cannot_hide_what_follows_it(text, shown_as):
    assert prose(text) == shown_as


@pytest.mark.parametrize("reason", Reason)
def test_every_wait_says_why_and_what_ends_it(reason):
    for cause in Cause:
        wait = Wait(reason=reason, cause=cause, until=NOW, detail="Detail.")

        why, *_, remedy = wording.notice(wait).split("\n\n")

        assert why == wording.explain(wait)
        assert remedy not in (why, "")


if __name__ == "__main__":
    SHOWN.write_text("\n".join(f"# ▸ {name}\n\n{text}\n" for name, text in EXAMPLES.items()))
