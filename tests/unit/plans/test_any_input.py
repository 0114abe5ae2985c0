"""Any input gives a sound plan, or a message with the place and the cause, and does so quickly."""

import json
import re
import time

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from bot.errors import BadInput
from bot.plans.files import read_plan, write_plan
from bot.plans.graph import problems_of

PLACE = r"[Ll]ine \d+|(stories|tasks|features|items|array|metadata|title|name|project)[.:]"
WHOLE_FILE = r"The file|The plan has|Not a plan file|The JSON|The escape|No tag"
KEYS = (
    "id title description status passes priority dependencies depends_on_id type issue_type"
    " subtasks steps stories userStories tasks metadata master notes other"
)
WORDS = "a b 1 1.2 P1 done deferred epic blocks parent-child"
STARTS = [
    *("", "# ", "## ", "### ", "## Phase 1: ", "## Phase 2 ", "## 3. ", "### Task 1.1: ", "> "),
    *("- ", "  - ", "- [ ] ", "- [x] 1. ", "  - [ ]* 1.1 ", "- [-] T001 ", "1. [ ] ", "\t- [x] "),
    *("```\n", "---\n", "===\n", "<!-- ", "**Independent Test**: ", "Status: ", "[a]: "),
]

keys, words = st.sampled_from(KEYS.split()), st.sampled_from(WORDS.split())
values = st.recursive(
    words | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)
links = st.lists(st.fixed_dictionaries({"depends_on_id": words, "type": words}), max_size=2)
tasks = st.lists(
    st.builds(
        lambda task, more: task | more,
        st.fixed_dictionaries({"id": words, "title": words}, optional={"dependencies": links}),
        st.dictionaries(keys, values, max_size=2),
    ),
    max_size=4,
)
documents = st.one_of(
    (values | tasks | st.dictionaries(keys, tasks, max_size=2)).map(json.dumps),
    tasks.map(lambda records: "\n".join(map(json.dumps, records))),
    st.lists(st.tuples(st.sampled_from(STARTS), words | st.text(max_size=5)).map("".join)).map(
        "\n".join
    ),
).map(str.encode)


@st.composite
def damaged(draw):
    content = draw(documents)
    at = draw(st.integers(0, len(content)))
    return content[:at] + draw(st.binary(max_size=3)) + content[at + draw(st.integers(0, 3)) :]


def plan_or_message(content):
    started = time.process_time()
    try:
        outcome = read_plan(content, "plan")
    except BadInput as error:
        outcome = str(error)
    assert time.process_time() - started < 10
    return outcome


def assert_is_useful(outcome):
    if isinstance(outcome, str):
        assert re.match(f"plan: .*({PLACE}|{WHOLE_FILE})", outcome, re.DOTALL)
    else:
        assert problems_of(outcome) == []
        again = read_plan(write_plan(outcome).encode(), "plan")
        assert [it.id for it in again.stories] == [it.id for it in outcome.stories]


@seed(1)
@settings(max_examples=600, deadline=None)
@given(documents | damaged())
def test_any_input_gives_a_plan_or_a_message(content):
    assert_is_useful(plan_or_message(content))


@seed(2)
@settings(max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(STARTS), max_size=12))
def test_each_line_of_a_markdown_plan_is_kept_unless_its_task_is_named(starts):
    text = "\n".join(f"{start}word{number}z" for number, start in enumerate(starts))
    notes = []
    try:
        plan = read_plan(f"- [ ] Begin\n\n{text}".encode(), "plan", tell=notes.append)
    except BadInput as error:
        assert_is_useful(str(error))
    else:
        kept = plan.model_dump_json()
        lost = [it for it in re.findall(r"word\d+z", text) if it not in kept]
        assert not lost or any("skipped (optional, line" in note for note in notes)


def beads_with_one_large_epic():
    epic = {"id": "e", "title": "E", "issue_type": "epic", "description": "a" * 900_000}
    link = [{"depends_on_id": "e", "type": "parent-child"}]
    parts = ({"id": n, "title": "A", "status": "closed", "dependencies": link} for n in range(4999))
    return "\n".join(map(json.dumps, [epic, *parts]))


@pytest.mark.parametrize(
    "make",
    [
        lambda: "## Phase 1: A\n- [ ] B\n" + "- Independent Test:\n" * 9_000,
        lambda: "## Phase 1: A\n- [ ] B\n\n" + "*_ " * 300_000,
        lambda: "## " + "-" * 900_000 + "\n- [ ] " + " " * 900_000 + "a",
        lambda: "".join(f"## {n}. A\n- [x] B\n" for n in range(4_900)),
        lambda: "".join(f"{'  ' * n}- [ ] A\n" for n in range(1_000)),
        lambda: json.dumps([story_after(n) for n in range(9_000)]),
        beads_with_one_large_epic,
    ],
)
def test_a_large_file_is_read_quickly(make):
    assert_is_useful(plan_or_message(make().encode()))


def story_after(number):
    status = "deferred" if number < 8_900 else "open"
    return {"id": number, "title": "A", "status": status, "depends_on": max(number - 1, 0)}
