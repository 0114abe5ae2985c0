import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cli.plan import Format, command
from bot.errors import BadInput
from bot.plans.files import read_plan, write_plan, write_tasks
from bot.plans.model import Plan, Story

REAL_FILES = Path(__file__).parents[4] / "shared" / "plans"

PHASES = """# Tasks: 計画

## Phase 1: Setup

- [X] T001 Start

## Phase 2: Login

**Independent Test**: A user signs in

### Tests

- [x] T002 [P] [US1] Test it
- [ ] T002a Build it
  with care

```
## Phase 9: Only an example
- [ ] T099 No task
```

## Final Phase: Polish

- [ ] T003 Tidy

## Done when

- [ ] All is green
"""


def task(id_, *dependencies, **more):
    return {"id": id_, "title": f"Task {id_}", "dependencies": dependencies, **more}


def read(document, **more):
    return read_plan(json.dumps(document).encode(), "tasks.json", **more)


def edges(plan):
    return {story.id: story.depends_on for story in plan.stories}


def test_ralphs_stories_are_a_chain():
    stories = [{"id": "b", "title": "B", "priority": 2, "notes": "Mind"}, {"id": "a", "title": "A"}]
    plan = read({"project": "Shop", "userStories": stories})
    assert (plan.title, plan.stories[0].description) == ("Shop", "Mind")
    assert edges(plan) == {"b": ("a",), "a": ()}


def test_a_dependency_on_a_subtask_is_on_its_task():
    plan = read({"tasks": [task(1), task("2", "1.2", 1, 2.1)]})
    assert edges(plan) == {"1": (), "2": ("1",)}


def test_subtasks_become_a_checklist():
    steps = [task(1, status="Done."), task(2, status="cancelled"), task(3, details="How")]
    [story] = read({"tasks": [task(1, subtasks=steps)]}).stories
    assert story.subtasks == ("Task 1 (already done)", "Task 3\nHow")


@pytest.mark.parametrize("status", ["cancelled", "deferred"])
def test_dependants_of_a_task_that_is_not_built_keep_their_order(status):
    notes = []
    plan = read({"tasks": [task(1), task(2, 1, status=status), task(3, 2)]}, tell=notes.append)
    assert edges(plan) == {"1": (), "3": ("1",)}
    assert notes == [
        f"tasks.json: Task 2 is {status}, so it is not built.",
        "tasks.json: Task 3 is built without waiting for 2.",
    ]


def test_a_tag_is_chosen_and_named_in_errors():
    tags = {"next": {"tasks": [task(2, 9)]}, "master": {"tasks": [task(1)]}}
    assert edges(read(tags)) == {"1": ()}
    with pytest.raises(BadInput, match=r"next\.tasks\.0: Story '2' depends on '9'"):
        read(tags, tag="next")
    with pytest.raises(BadInput, match=r"No tag is called 'x'.*'next', 'master'"):
        read(tags, tag="x")


def test_the_command_prints_tasks_and_names_other_tags_beside_them(tmp_path, capsys):
    file = tmp_path / "tasks.json"
    file.write_text(json.dumps({"master": {"tasks": [task(4), task(7, 4)]}, "v2": {"tasks": []}}))
    command(prd=file, file_format=Format.TASKMASTER)
    out, err = capsys.readouterr()
    assert [task["dependencies"] for task in json.loads(out)["master"]["tasks"]] == [[], [4]]
    assert "Others, for --tag: 'v2'" in err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_phase_is_a_story(encoding, newline):
    plan = read_plan(PHASES.replace("\n", newline).encode(encoding), "tasks.md")
    setup, login, polish = plan.stories
    assert (plan.title, setup.passes, login.passes) == ("計画", True, False)
    assert login.subtasks == ("T002 [P] [US1] Test it (already done)", "T002a Build it\nwith care")
    assert login.acceptance_criteria == ("A user signs in",)
    assert (login.depends_on, polish.depends_on) == (("1",), ("2",))


def test_a_repeated_phase_is_named_with_its_lines():
    with pytest.raises(BadInput, match="line 3, line 7: The id '1' is used 2 times"):
        read_plan(PHASES.replace("Phase 2", "Phase 1").encode(), "tasks.md")


@pytest.mark.skipif(not REAL_FILES.is_dir(), reason="other projects' files are not kept here")
@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("taskmaster-legacy_tursi-ai.json", (10, 20, 8)),
        ("taskmaster-tagged_testcraft.json", (34, 96, 23)),
        ("ralph_xrpl-cli-ng.json", (12, 11, 12)),
        ("speckit_langgraph-app.md", (7, 6, 7)),
    ],
)
def test_real_files_give_their_stories_edges_and_passes(name, counts):
    plan = read_plan((REAL_FILES / name).read_bytes(), name)
    links = sum(len(story.depends_on) for story in plan.stories)
    assert (len(plan.stories), links, sum(story.passes for story in plan.stories)) == counts
    for write in (write_plan, write_tasks):
        assert read_plan(write(plan).encode(), name) == plan


lines = st.text(st.characters(codec="utf-8"), min_size=1, max_size=8).filter(
    lambda text: text == text.strip() and "\n" not in text
)
texts = st.lists(lines, min_size=1, max_size=3).map("\n".join)
several = st.lists(texts, max_size=3).map(tuple)


@st.composite
def plans(draw):
    ids = draw(st.lists(lines | st.integers(0, 9).map(str), min_size=1, max_size=5, unique=True))
    stories = [
        Story(
            id=id_,
            title=draw(lines),
            description="\n\n".join(draw(several)),
            acceptance_criteria=draw(several),
            depends_on=tuple(earlier for earlier in ids[:place] if draw(st.booleans())),
            priority=draw(st.integers(0, 9)),
            passes=draw(st.booleans()),
            subtasks=draw(several),
            files=draw(several),
            engine=draw(st.none() | lines),
        )
        for place, id_ in enumerate(ids)
    ]
    return Plan(title=draw(lines), stories=tuple(draw(st.permutations(stories))))


@pytest.mark.parametrize("write", [write_plan, write_tasks])
@given(plan=plans())
def test_export_and_import_round_trip(write, plan):
    assert read_plan(write(plan).encode(), "plan.json") == plan
