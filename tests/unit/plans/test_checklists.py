import re

import pytest

from bot.plans.files import read_plan
from bot.plans.markdown import story_body

KIRO = """# Implementation Plan

Dates are in UTC.

## Tasks

- [x] 1. Keep books
  - [x] 1.1 Add the shelf
  - [ ]* 1.2 Test the shelf

- [-] 2. Lend books
  - A loan lasts a week
  - [x] 2.1 Record a loan
    - _Requirements: 2.1_
- [ ] 2.2 Take a book back

- [ ]\\* 3. Print labels

- [~] 4. Remind readers
"""


def read(text):
    notes = []
    return read_plan(text.encode(), "tasks.md", tell=notes.append), notes


def outline(text):
    return [(story.id, story.title, story.passes) for story in read(text)[0].stories]


def test_each_numbered_task_of_kiro_is_a_story():
    plan, notes = read(KIRO)
    keep, lend, remind = plan.stories
    assert outline(KIRO) == [
        ("1", "Keep books", True),
        ("2", "Lend books", False),
        ("4", "Remind readers", False),
    ]
    assert keep.subtasks[1] == "(optional) 1.2 Test the shelf"
    assert lend.description == "- A loan lasts a week"
    assert lend.subtasks == (
        "2.1 Record a loan (already done)\n- _Requirements: 2.1_",
        "2.2 Take a book back",
    )
    assert remind.depends_on == ("2",)
    assert "Dates are in UTC." in plan.overview
    assert notes == ["tasks.md: Task 3 is skipped (optional, line 17), so it is not built."]


@pytest.mark.parametrize(
    "heading",
    [
        "## {}. ",
        "## Phase {}: ",
        "##\u00a0Phase\u00a0{}:\u00a0",
        "##Phase {} - ",
        "### **Étape {}** \u2013 ",
        "## 🚀 Этап {}. ",
        "## 阶段{}\uff1a",
        "## 第{}阶段\uff1a",
        "# User Story {}: ",
    ],
)
def test_a_numbered_heading_is_a_story_in_any_language_and_style(heading):
    text = f"{heading.format(1)}Shelf\n- [x] Add it\n\n{heading.format(2)}Loans\n* [ ] Add them"
    assert outline(text) == [("1", "Shelf", True), ("2", "Loans", False)]


def test_headings_without_numbers_are_stories_if_their_steps_have_ids():
    text = "## Shelf\n- [x] T001 Add it\n## Loans\n- [ ] T002 Add them\n- [ ] T003 List them"
    assert outline(text) == [("line-1", "Shelf", True), ("line-3", "Loans", False)]


def test_each_item_of_a_plain_checklist_is_a_story():
    text = "# To do\n## Bugs\n- [x] Fix the sort\n## Ideas\n1. [ ] Export\n   as CSV"
    assert outline(text) == [("1", "Fix the sort", True), ("2", "Export", False)]
    assert story_body(read(text)[0].stories[1]) == "Export\nas CSV\n\nIt stands under: Ideas"


def test_a_checkbox_needs_no_bullet():
    assert outline("[ ] Export\n[x] Sort") == [("1", "Export", False), ("2", "Sort", True)]


def test_a_checklist_of_over_100_items_is_cut_at_its_headings():
    items = "- [ ] Do it\n" * 60
    assert [title for _, title, _ in outline(f"## A\n{items}## B\n{items}")] == ["A", "B"]


def test_headings_are_the_tasks_of_a_file_without_checkboxes():
    text = (
        "## Phase 1: Shelf\n### Task 1.1: Add it\n**Status**: Done\n"
        "## Phase 2: Loans\n### Task 2.1: Add them ✅\n### Task 2.2: List them\nBy date."
    )
    assert outline(text) == [("1", "Shelf", True), ("2", "Loans", False)]
    assert read(text)[0].stories[1].subtasks[1] == "Task 2.2: List them\nBy date."


def test_a_deferred_phase_is_not_built_though_it_has_checkboxes():
    plan, notes = read(
        "## 1. Shelf\n- [ ] Add it\n## 2. Labels\n**Status**: Deferred\n- [ ] Print them\n"
        "## 3. Loans\n- [ ] Add them"
    )
    assert [(it.id, it.depends_on) for it in plan.stories] == [("1", ()), ("3", ("1",))]
    assert notes == ["tasks.md: Task 2 is deferred, so it is not built."]


@pytest.mark.parametrize("field", ["- status: cancelled", "```\nstatus: cancelled\n```"])
def test_a_field_called_status_does_not_cancel_its_phase(field):
    assert outline(f"## 1. Loans\n{field}\n\n- [ ] Add them") == [("1", "Loans", False)]


@pytest.mark.parametrize(
    "label",
    [
        "**Independent Test**: ",
        "**Independent Test:**\n",
        "_Independent test criteria_",
        "### Independent Tests",
        "**独立测试**\uff1a",
    ],
)
def test_each_bullet_of_an_independent_test_is_a_criterion(label):
    plan, _ = read(f"## Phase 1: Loans\n\n{label}\n- It lends\n- It refuses\n\n- [ ] T001 Lend")
    assert plan.stories[0].acceptance_criteria == ("It lends", "It refuses")


def test_text_outside_the_stories_is_the_overview_and_stray_tasks_are_named():
    plan, notes = read(
        "---\nkind: tasks\n---\n# Library\n## 1. Rules\nUse SQLite.\n## 2. Roadmap\n"
        "### Fase 1: Base\n#### Pruebas\n- [ ] A\n### Fase 2: Más\n- [ ] B\n### Fase 3: Nada\n"
        "## Later\n- [ ] Sell books\n\n[spec]: docs/spec.md"
    )
    assert (plan.title, len(plan.stories)) == ("Library", 2)
    assert "Pruebas (subtask 1)" in story_body(plan.stories[0])
    assert all(it in plan.overview for it in ("kind: tasks", "SQLite", "Sell books", "spec.md"))
    assert "'Fase 3: Nada' (line 13) has no tasks" in notes[0]
    assert "checkboxes from line 15" in notes[1]


def test_an_overview_that_is_too_long_is_cut_with_a_note():
    plan, notes = read(f"{'a' * 40_000}The end.\n\n- [ ] Do it")
    assert len(plan.overview) == 40_000
    assert "from 'The end.' on" in notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] Lend books\n- [ ] ~~Print labels~~\n",
        "- [ ] Lend books\n- [ ] Print labels **[Deferred]**\n",
        "- [ ] 1. Lend books\n- [ ] 2. Print labels - won't do\n",
        "## Phase 1: Lend books\n- [ ] a\n## Phase 2: Print labels (cancelled)\n- [ ] b\n",
        "## Phase 1: Lend books\n- [ ] a\n## Phase 2: ~~Print labels~~\n- [ ] b\n",
        "- [ ] Lend books\n- [ ] [deferred] Print labels\n",
        "- [ ] Lend books\n- [ ] ~~Print labels~~ - not needed any more\n",
        "- [ ] Lend books\n- [ ] Print labels\n  Status: cancelled\n",
        "- [ ] Lend books\n- [ ] Print labels\n  - **Status**: cancelled\n",
        "# To do\n- [ ] Lend books\n## Won't do\n- [ ] Print labels\n",
        "## Now\n- [ ] Lend books\n## 💤 Deferred tasks\n### Shelf\n- [ ] Print labels\n",
        "## Now\n- [ ] Lend books\n## Labels (postponed)\n- [ ] Print labels\n",
        "## 1. Lend books\n- [ ] a\n## 2. Out of scope\n- [ ] b\n",
        "## 1. Lend books\n- [ ] a\n## 2. Print labels\n- **Status**: deferred\n- [ ] b\n",
        "# Now\n## 1. Lend books\n- [ ] a\n# Deferred\n## 2. Print labels\n- [ ] b\n",
    ],
)
def test_a_story_that_is_marked_as_not_wanted_is_named_and_not_built(text):
    plan, [note] = read(text)
    assert [story.title for story in plan.stories] == ["Lend books"]
    assert re.fullmatch(r"tasks.md: Task 2 is .+, so it is not built.", note)


@pytest.mark.parametrize(
    "title",
    ["List loans (rejected)", "Use ~~JSON~~", "~~JSON~~ -> YAML", "Skip - cancelled loans", "Skip"],
)
def test_a_title_that_only_looks_marked_is_built(title):
    assert outline(f"- [ ] {title}\n- [ ]\n") == [("1", title, False)]


def test_steps_that_are_out_of_scope_are_no_last_phase():
    plan, notes = read("## Phase 1: Lend\n- [ ] T001 a\n## Out of scope\n- [ ] T002 b")
    assert [story.title for story in plan.stories] == ["Lend"]
    assert notes == ["tasks.md: Task line-3 is out of scope, so it is not built."]


@pytest.mark.parametrize(
    "text",
    [
        "# Deferred tasks\n- [ ] Lend\n- [ ] Print",
        "## Loans\n- [ ] Lend\n## Deferred loading\n- [ ] Print",
        "## Loans\n- [ ] Lend\n## Skip: a button\n- [ ] Print",
        "## Loans\n- [ ] Lend\n## Skip & resume\n- [ ] Print",
        "## Loans\n- [ ] Lend\n## Cancelled, late and lost loans\n- [ ] Print",
        "## Loans\n- [ ] Lend\n## Rejected\n- [ ] Print",
        "- [ ] Lend\n- [ ] Print\n  - status: cancelled",
        "- [ ] Lend\n- [ ] Print\n  ```\n  status: cancelled\n  ```",
    ],
)
def test_words_that_only_look_like_a_status_leave_nothing_out(text):
    assert outline(text) == [("1", "Lend", False), ("2", "Print", False)]


@pytest.mark.parametrize(
    "text",
    [
        "- [ ] Sync (P1)\n- [ ] P0: Fix the crash",
        "- [ ] Sync\n- [ ] **P0** Fix the crash",
        "## Low priority\n- [ ] Sync\n## 🔥 High-priority tasks\n### Bugs\n- [ ] Fix the crash",
        "## Nice to have\n- [ ] Sync\n## Bugs\n- [ ] Fix the crash",
        "## High priority\n- [ ] Sync [low]\n- [ ] Fix the crash\n## Notes\nNone.",
        "## P2 - Nice to have\n- [ ] Sync\n## P0 - Critical\n- [ ] Fix the crash",
        "## Priority 2: Later\n- [ ] Sync\n## Priority 1: Now\n- [ ] Fix the crash",
    ],
)
def test_the_more_urgent_of_two_goes_first(text):
    later, urgent = read(text)[0].stories
    assert (urgent.depends_on, later.depends_on) == ((), (urgent.id,))


@pytest.mark.parametrize("heading", ["Major + minor versions", "P2P lending"])
def test_a_heading_that_only_looks_like_a_priority_keeps_the_order(heading):
    plan, _ = read(f"## Loans\n- [ ] Lend\n## {heading}\n- [ ] Print")
    assert [(story.priority, story.depends_on) for story in plan.stories] == [(1, ()), (1, ("1",))]


def test_a_last_phase_stays_behind_phases_that_are_called_p():
    plan, _ = read("## P1: Shelf\n- [ ] T1 a\n## P2: Loans\n- [ ] T2 b\n## Polish\n- [ ] T3 c")
    assert [story.depends_on for story in plan.stories] == [(), ("1",), ("2",)]


@pytest.mark.parametrize(
    "headings",
    [("2027-01-05", "2027-01-06"), ("Step 2", "Step 2 (continued)"), ("1. Store", "1. Page")],
)
def test_numbers_that_come_twice_are_no_ids(headings):
    first, second = headings
    text = f"## {first}\n- [ ] a\n## {second}\n- [ ] b"
    assert outline(text) == [("line-1", first, False), ("line-3", second, False)]


def test_priorities_order_a_checklist_that_has_no_numbers():
    tasks = ["Polish [low]", "Lend", "Keep books (P0)", "Remind\n  **Priority**: High"]

    plan, _ = read("".join(f"- [ ] {task}\n" for task in tasks))
    numbered, _ = read("".join(f"- [ ] {n}. {task}\n" for n, task in enumerate(tasks, 1)))

    assert [story.depends_on for story in plan.stories] == [("2",), ("4",), (), ("3",)]
    assert [story.depends_on for story in numbered.stories] == [(), ("1",), ("2",), ("3",)]


def test_a_file_without_a_title_is_named_after_its_first_story():
    assert (
        read("## 1. Store\n- [x] 1.1 a\n## 2. Lend\n- [ ] 2.1 b\n")[0].title == "Store, and 1 more"
    )
