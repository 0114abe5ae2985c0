import pytest

from bot.errors import FactoryError
from bot.git import GitFailed, Remote
from bot.workspace.clone import Clone
from tests.support.origin import Origin

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("main", {"a.py": LINES})
    return origin


def patch_id(origin, files):
    head = origin.commit("task", files, start=origin.tip("main"))
    _, base = origin.clone.fetch_with_base("task", "main")
    return origin.clone.patch_id(base, head)


def test_fetch_follows_a_branch_until_it_is_deleted(origin):
    origin.commit("task-10", {"b": "10"})
    assert origin.clone.fetch("task-1") is None
    tip = origin.commit("task-1", {"b": "1"})
    assert origin.clone.fetch("task-1") == tip
    origin.git("update-ref", "-d", "refs/heads/task-1")
    assert origin.clone.fetch("task-1") is None


def test_an_unreachable_remote_is_not_a_missing_branch(tmp_path):
    with pytest.raises(GitFailed):
        Clone(tmp_path / "clone", Remote(str(tmp_path / "nowhere"))).fetch("main")


def test_a_missing_base_is_named(origin):
    with pytest.raises(FactoryError, match="no branch `trunk`"):
        origin.clone.fetch_with_base("task", "trunk")


def test_an_unknown_commit_is_not_a_conflict(origin):
    with pytest.raises(GitFailed):
        origin.clone.merge(origin.clone.fetch("main"), "1" * 40)


def test_a_patch_keeps_its_id_on_another_base(origin):
    before = patch_id(origin, {"a.py": LINES + "new\n"})
    origin.commit("main", {"a.py": "first\n" + LINES})
    assert patch_id(origin, {"a.py": "first\n" + LINES + "new\n"}) == before


def test_whitespace_bytes_modes_and_places_all_change_a_patch_id(origin):
    changes = [
        LINES + "new\n",
        LINES + "  new\n",
        LINES + "new\r\n",
        LINES + "new",
        "new\n" + LINES,
        ("100755", LINES + "new\n"),
        "\0one",
        "\0two",
    ]
    assert len({patch_id(origin, {"a.py": change}) for change in changes}) == len(changes)


@pytest.mark.parametrize(
    ("attribute", "ours", "clean", "needs_attributes"),
    [
        ("merge=union", LINES + "ours\n", True, True),
        ("merge=union", "ours\n" + LINES, True, False),
        ("binary", "ours\n" + LINES, False, False),
        ("-merge", "ours\n" + LINES, False, False),
        ("merge=own-driver", LINES + "ours\n", False, False),
    ],
)
def test_merge_attributes_are_honoured(origin, attribute, ours, clean, needs_attributes):
    start = origin.commit("main", {"docs/.gitattributes": f"log {attribute}", "docs/log": LINES})
    origin.commit("task", {"docs/log": LINES + "theirs\n"}, start=start)
    origin.commit("main", {"docs/log": ours})
    head, base = origin.clone.fetch_with_base("task", "main")

    merge = origin.clone.merge(base, head)
    assert (merge.clean, merge.needs_attributes) == (clean, needs_attributes)
