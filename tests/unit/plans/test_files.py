import json

import pytest

from bot.errors import BadInput
from bot.plans.files import read_plan, write_plan
from bot.plans.markdown import story_body
from bot.plans.model import Plan, Story


def story(id_, **more):
    return {"id": id_, "title": f"Story {id_}", **more}


def file_of(*stories, **more):
    return json.dumps({"stories": stories, **more}, ensure_ascii=False).encode()


def read(*stories, **more):
    return read_plan(file_of(*stories, **more), "prd.json")


def edges(plan):
    return {story.id: story.depends_on for story in plan.stories}


def test_only_id_and_title_are_required():
    stories = (Story(id="a", title="Story a"),)
    assert read(story("a")) == Plan(title="Untitled plan", stories=stories)


def test_null_means_the_default():
    assert read(story("a", description=None, priority=None, acceptance=None)) == read(story("a"))


@pytest.mark.parametrize("key", ["acceptance_criteria", "acceptanceCriteria", "acceptance"])
@pytest.mark.parametrize("value", [["It works"], "It works"])
def test_criteria_are_read_however_they_are_spelled(key, value):
    assert read(story("a", **{key: value})).stories[0].acceptance_criteria == ("It works",)


@pytest.mark.parametrize("key", ["depends_on", "dependsOn", "dependencies"])
def test_numbers_and_text_name_the_same_story(key):
    plan = read(story(1), story("2", **{key: ["1", 1]}), story(3, **{key: [2]}))
    assert edges(plan) == {"1": (), "2": ("1",), "3": ("2",)}


def test_a_decimal_id_keeps_its_digits():
    content = b'{"stories": [{"id": 1.1, "title": "a"}, {"id": 1.10, "title": "b"}]}'
    assert list(edges(read_plan(content, "prd.json"))) == ["1.1", "1.10"]


def test_name_status_and_files_are_understood():
    plan = read(story("a", status="done", files=["a.py"], description="Do it."), name="Shop")
    assert plan.title == "Shop"
    assert plan.stories[0].passes
    assert plan.stories[0].description == "Do it."
    assert plan.stories[0].files == ("a.py",)
    assert "- `a.py`" in story_body(plan.stories[0])


def test_a_file_without_dependency_fields_is_a_chain_by_priority_then_file_order():
    plan = read(story("a", priority=2), story("b", priority=1), story("c", priority="2"))
    assert edges(plan) == {"a": ("b",), "b": (), "c": ("a",)}


@pytest.mark.parametrize("empty", [[], None, ""])
def test_one_empty_dependency_field_makes_the_file_a_graph(empty):
    assert edges(read(story("a"), story("b", depends_on=empty))) == {"a": (), "b": ()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_are_read_as_editors_save_them(encoding):
    content = file_of(story("a"), title="Café 計画").decode().encode(encoding)
    assert read_plan(content, "prd.json").title == "Café 計画"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "The file is empty"),
        (b'{"stories": [\n{"id": 1,,}]}', "line 2, column 10"),
        ('{\n"title": "Café"}'.encode("cp1252"), "Line 2 is not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"stories": [], "stories": []}', "'stories' appears twice"),
        (b'{"tickets": []}', "Not a plan file that the factory recognises"),
        (b"[" * 33 + b"]" * 33, "the limit is 32 levels"),
        (b" " * 2_000_001, "limit of 2,000,000 bytes"),
        (file_of(*[{}] * 50_000), "limit of 50,000 values"),
        (b"a\n" * 10_001, "limit of 10,000 lines"),
        (file_of(*map(story, range(101))), "101 stories; the limit is 100"),
        (file_of(), "no stories"),
        (file_of("a"), "stories.0: Must be an object"),
        (file_of(story("a"), {"id": "b"}), "stories.1.title: Field required"),
        (file_of(story("a", priority="soon")), "stories.0.priority: .* integer"),
        (file_of(story(1), story("1")), "stories.0, stories.1: The id '1' is used 2 times.$"),
        (
            file_of(story("a", depends_on=["z"])),
            "stories.0: Story 'a' depends on 'z', which is not",
        ),
        (
            file_of(story("a", depends_on="b"), story("b", depends_on="a")),
            "stories.0: .* cycle: a -> b -> a",
        ),
        (file_of(*[{}] * 10), "And 15 more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_name_the_place_and_the_cause(content, message):
    with pytest.raises(BadInput, match=f"^plan.json: .*{message}"):
        read_plan(content, "plan.json")


def test_a_tag_for_a_file_without_tags_is_refused():
    with pytest.raises(BadInput, match="has no tags"):
        read_plan(file_of(story("a")), "prd.json", tag="master")


def test_a_written_plan_reads_back_the_same():
    plan = read(story("a", passes=True, depends_on=[]), story("b", acceptance=["ü"], priority=3))
    assert read_plan(write_plan(plan).encode(), "other.json") == plan


def test_subtasks_are_written_as_a_checklist_in_the_description():
    [written] = json.loads(write_plan(read(story("a", subtasks=["One", "Two"]))))["stories"]
    assert written == {
        "id": "a",
        "title": "Story a",
        "description": "- [ ] One\n- [ ] Two",
        "acceptance_criteria": [],
        "depends_on": [],
        "priority": 1,
        "passes": False,
    }
