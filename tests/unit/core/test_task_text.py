from bot.plans.markdown import criteria_in, story_body
from bot.plans.model import Story


def test_criteria_survive_the_trip_through_a_sub_issue():
    criteria = ("`f(1)` is *2*", "Two\nlines", "1. Numbered", "# Not a heading", "a | b")
    story = Story(
        id="a",
        title="A",
        description="- no criterion",
        subtasks=("x",),
        acceptance_criteria=criteria,
    )

    assert len(found := criteria_in(story_body(story))) == len(criteria)
    assert found[:2] == criteria[:2]


def test_a_description_that_leaves_a_fence_open_does_not_swallow_the_criteria():
    story = Story(id="a", title="A", description="```python\nx = 1", acceptance_criteria=("Works",))

    assert criteria_in(story_body(story)) == ("Works",)


def test_criteria_are_read_as_people_write_them():
    body = "## acceptance criteria:\n* [x] One\n* [ ] Two\n\n1) Three\n## Notes\n- Not this"

    assert criteria_in(body) == ("One", "Two", "Three")
