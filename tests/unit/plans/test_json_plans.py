import json

import pytest

from bot.errors import BadInput
from bot.plans.files import read_plan, write_plan, write_tasks
from bot.plans.markdown import story_body


def read(*documents):
    """Several documents make a JSONL file."""
    notes = []
    plan = read_plan("\n".join(map(json.dumps, documents)).encode(), "plan", tell=notes.append)
    return plan, " ".join(notes)


def story(id_, **more):
    return {"id": id_, "title": f"Story {id_}", **more}


def issue(id_, *links, **more):
    dependencies = [{"issue_id": id_, "depends_on_id": to, "type": kind} for kind, to in links]
    return story(id_, **{"issue_type": "task", "dependencies": dependencies, **more})


def edges(plan):
    return {story.id: story.depends_on for story in plan.stories}


@pytest.mark.parametrize("key", ["stories", "userStories", "tasks"])
@pytest.mark.parametrize(
    ("written", "rank"),
    [("P0-Critical", 1), ("p1", 2), ("🔴 HIGH", 2), ("Must have", 2), ("3 (normal)", 3), (7, 7)],
)
def test_a_priority_counts_however_it_is_written(key, written, rank):
    assert read({key: [story("a", priority=written)]})[0].stories[0].priority == rank


@pytest.mark.parametrize("key", ["stories", "tasks"])
@pytest.mark.parametrize(
    ("written", "passes", "note"),
    [
        ({"status": "✅ Complete (in May)"}, [True], ""),
        ({"state": "CLOSED"}, [True], ""),
        ({"done": True}, [True], ""),
        ({"passes": 1}, [True], ""),
        ({"passes": 0}, [False], ""),
        ({"status": "Not done"}, [False], ""),
        ({"status": "in_progress"}, [False], ""),
        ({"status": "simmering"}, [False], "the unknown status 'simmering', so it is built."),
        ({"status": "Won't fix"}, [], "won't fix, so it is not built."),
        ({"status": "Done (100%)"}, [True], ""),
        ({"status": "Done (partially)"}, [False], "so it is built."),
        ({"status": "Complete: 40%"}, [False], "so it is built."),
        ({"status": "implemented", "passes": False}, [False], "does not pass, so it is built."),
        ({"status": "pending", "passes": True}, [True], "marked as done, so it is not built."),
        ({"passes": "skipped"}, [], "skipped, so it is not built."),
    ],
)
def test_a_status_counts_however_it_is_written(key, written, passes, note):
    plan, notes = read({key: [story("a"), story("b", **written)]})
    assert [it.passes for it in plan.stories[1:]] == passes
    assert notes.endswith(note) if note else not notes


@pytest.mark.parametrize("key", ["userStories", "tasks"])
def test_text_under_any_other_key_is_kept_and_written_back(key):
    entry = story("a", edgeCases=["No books"], ui={"colour": "red"}, createdAt="2020")
    plan, _ = read({"description": "Use SQLite.", "rules": ["No new packages"], key: [entry]})
    assert plan.overview == "Use SQLite.\n\nrules:\n- No new packages"
    assert story_body(plan.stories[0]) == "edgeCases:\n- No books\n\nui:\n  colour: red"
    for write in (write_plan, write_tasks):
        assert read_plan(write(plan).encode(), "plan") == plan


def test_subtasks_may_be_text_and_one_that_is_left_out_is_named():
    plan, notes = read({"tasks": [story(1, subtasks=["Draw it", story(2, status="deferred")])]})
    assert plan.stories[0].subtasks == ("Draw it",)
    assert "without its deferred subtask 'Story 2'" in notes


def test_a_bare_array_is_numbered_and_its_steps_are_the_criteria():
    plan, _ = read([{"description": "Keep", "passes": True}, {"description": "Lend", "steps": "A"}])
    keep, lend = plan.stories
    assert (keep.id, keep.title, keep.passes) == ("1", "Keep", True)
    assert (lend.depends_on, lend.acceptance_criteria) == (("1",), ("A",))


def test_finished_stories_make_room_in_a_long_plan():
    plan, notes = read([story(number, passes=number < 5) for number in range(103)])
    assert (plan.stories[0].id, plan.stories[0].depends_on, len(plan.stories)) == ("3", (), 100)
    assert "the first 3 of the finished ones are left out" in notes


def test_an_epic_is_built_through_its_parts():
    plan, notes = read(
        issue("base", priority=0),
        issue("epic", ("blocks", "base"), ("blocks", "a"), issue_type="epic", design="Be brief."),
        issue("a", ("parent-child", "epic")),
        issue("b", ("parent-child", "epic"), ("blocks", "epic")),
        issue("last", ("blocks", "epic"), ("discovered-from", "base")),
    )
    assert edges(plan) == {"base": (), "a": ("base",), "b": ("base",), "last": ("a", "b")}
    assert [it.priority for it in plan.stories] == [1, 3, 3, 3]
    assert "design: Be brief." in story_body(plan.stories[1])
    assert "discovered-from: base" in story_body(plan.stories[3])
    assert "through their parts: epic." in notes


def test_what_beads_does_not_want_built_is_named():
    plan, notes = read(
        issue("old", status="closed"),
        issue("gone", status="tombstone"),
        issue("mail", issue_type="message"),
        issue("later", issue_type="epic", status="deferred"),
        issue("part", ("parent-child", "later")),
        {"_type": "memory", "value": "Mind the gap"},
        issue("new", ("blocks", "old"), ("blocks", "gone"), ("blocks", "elsewhere")),
    )
    assert edges(plan) == {"old": (), "new": ("old",)}
    for words in ("gone is deleted", "mail", "part is deferred", "at line 6", "for elsewhere"):
        assert words in notes


@pytest.mark.parametrize(("status", "built"), [("cancelled", ["a"]), ("tombstone", ["a", "part"])])
def test_the_parts_of_a_cancelled_epic_go_with_it_and_those_of_a_deleted_one_stay(status, built):
    plan, notes = read(
        issue("a"),
        issue("epic", issue_type="epic", status=status),
        issue("part", ("parent-child", "epic")),
    )
    assert list(edges(plan)) == built
    assert ("part is cancelled" in notes) == (status == "cancelled")
    assert "through their parts" not in notes


@pytest.mark.parametrize("document", [issue("a"), [issue("a")]])
def test_beads_may_have_one_issue_or_an_array(document):
    assert [(it.id, it.priority) for it in read(document)[0].stories] == [("a", 3)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("<<<<<<< HEAD", "Not valid JSON at line 3, column 1"),
        ('{"id": "b"}', "line 3.title: Field required"),
        ('{"id": "b", "title": "\\ud800"}', "ud800 is only half of a character"),
    ],
)
def test_a_bad_line_of_beads_is_named(line, message):
    with pytest.raises(BadInput, match=message):
        read_plan(f"{json.dumps(issue('a'))}\n\n{line}".encode(), "issues.jsonl")
