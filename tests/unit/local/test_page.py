"""The parts of `report.html`. tests/system/test_report.py opens the whole in a browser."""

import random
import re
from itertools import combinations

import pytest

from bot.core.model.progress import TaskState, TaskStatus
from bot.git import GitDir
from bot.github.wording.evidence import image
from bot.github.wording.markdown import folded
from bot.local.changes import MAX_LINE_LENGTH, Change
from bot.local.page import graph
from bot.local.page.markdown import Renderer
from tests.support.user_repository import UserRepository


def tasks(blockers):
    return [
        TaskStatus(id=str(n), number=n, title="A task", state=TaskState.READY, blocked_by=before)
        for n, before in blockers.items()
    ]


@pytest.mark.parametrize("seed", range(5))
def test_each_task_is_below_its_blockers_and_covers_no_other(seed):
    pick = random.Random(seed).sample
    blockers = {n: tuple(pick(range(n), min(n, 2))) for n in range(100)}

    picture = graph.lay_out(tasks(blockers))

    boxes = {box.task.number: box for box in picture.boxes}
    assert all(boxes[it].y < boxes[n].y for n, before in blockers.items() for it in before)
    assert all(
        a.y != b.y or abs(a.x - b.x) > graph.WIDTH for a, b in combinations(picture.boxes, 2)
    )
    assert all(graph.WIDTH / 2 <= it.x <= picture.width - graph.WIDTH / 2 for it in picture.boxes)


@pytest.mark.parametrize(
    ("blockers", "arrows"),
    [({1: (), 2: (1,), 3: (1, 2)}, 2), ({1: (99,)}, 0), ({1: (2,), 2: (1,)}, 0)],
    ids=["implied", "outside the goal", "cycle"],
)
def test_arrows_that_say_nothing_are_left_out_and_every_task_is_shown(blockers, arrows):
    picture = graph.lay_out(tasks(blockers))

    assert (len(picture.boxes), len(picture.arrows)) == (len(blockers), arrows)


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "A <img src=x onerror=alert(1)> b",
        "[a](javascript:alert(1)) <https://example.com>",
        "![a](https://example.com/a/b.jpg)",
        "</details>",
        "> <details><summary>a</summary>",
        "<details open ontoggle=alert(1)><summary>a</summary>",
        '```"><script>\ncode\n```',
    ],
)
def test_no_text_becomes_a_tag_that_acts_or_loads(tmp_path, text):
    assert set(re.findall(r"</?(\w+)", Renderer(tmp_path)(text))) <= {
        "p",
        "pre",
        "code",
        "blockquote",
    }


def test_a_fold_that_was_cut_off_is_closed(tmp_path):
    page = Renderer(tmp_path)(folded("Log of a < b", "text").removesuffix("</details>"))

    assert page == "<details><summary>Log of a &lt; b</summary><p>text</p>\n</details>"


def test_only_the_runs_own_screenshots_are_taken_in_also_after_a_move(tmp_path):
    for folder in ("evidence/task-2-1", "private"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "E1.jpg").write_bytes(b"abc")
    render = Renderer(tmp_path / "evidence")

    assert 'src="data:image/jpeg;base64,YWJj"' in render(image("E1", "/my old/task-2-1/E1.jpg"))
    assert "<img" not in render(image("E1", f"{tmp_path}/private/E1.jpg"))
    assert "<img" not in render(image("E1", "/x/../E1.jpg"))


def test_a_change_shows_what_fits_and_counts_all(tmp_path):
    moved = "".join(f"line {n}\n" for n in range(20))
    project = UserRepository.create(tmp_path / "shop", {"old name": moved, "gone": "-- a/x\n"})
    base = project.git("rev-parse", "HEAD")
    project.git("rm", "-q", "old name", "gone")
    files = {"né*w.txt": moved, "lock": "x\n" * 5_000, "wide": "y" * 9_000, "blob": "\0"}
    change = Change.between(GitDir(project.path / ".git"), base, project.commit(files))

    lines = list(change.lines(change.fitting(100)))

    assert change.size == "5 files, 5001 lines added, 1 removed"
    assert [line for kind, line in lines if kind == "file"] == ["gone", "né*w.txt", "wide"]
    assert ("removed", "--- a/x") in lines
    assert max(len(line) for _, line in lines) == MAX_LINE_LENGTH


def test_many_tasks_that_wait_for_nothing_take_several_rows():
    assert graph.lay_out(tasks(dict.fromkeys(range(100), ()))).width < 1_400
