import pytest

from bot.errors import BadInput
from bot.git import GitDir
from bot.local.project import Project
from tests.support.user_repository import UserRepository

CONFIG = ".github/factory.yml"


@pytest.fixture
def mine(tmp_path):
    return UserRepository.create(tmp_path / "my project", {CONFIG: "max_parallel: 2\n"})


@pytest.fixture
def land(mine, tmp_path):
    """Commits a file elsewhere, as the factory does, and hands the result to the project."""
    mine.git("clone", ".", str(tmp_path / "hub"))
    hub = UserRepository(tmp_path / "hub")

    def land(*names):
        for name in names:
            hub.commit({name: name})
        source, commit = GitDir(hub.path / ".git"), hub.git("rev-parse", "HEAD")
        return Project.at(mine.path).receive(source, commit, "result")

    return land


def test_the_result_branch_follows_what_lands_and_nothing_else_changes(mine, land):
    (mine.path / "draft.txt").write_text("not committed")
    before = mine.snapshot()

    assert [land(), land("a"), land("b")] == ["result"] * 3
    assert mine.files("result") == {CONFIG, "a", "b"}
    assert mine.snapshot(without="result") == before


def test_a_result_branch_that_the_user_committed_on_is_left_to_them(mine, land):
    land("a")
    mine.git("switch", "result")
    theirs = mine.commit({"theirs": ""})
    mine.git("switch", "trunk")

    assert land() == "result"
    assert land("b") == "result-2"
    assert mine.git("rev-parse", "result") == theirs
    assert mine.files("result-2") == {CONFIG, "a", "b"}


def test_a_result_branch_that_is_checked_out_anywhere_is_not_moved(mine, land, tmp_path):
    land("a")
    mine.git("worktree", "add", str(tmp_path / "second"), "result")

    assert land("b") == "result-2"
    assert mine.files("result") == {CONFIG, "a"}


def test_the_repositorys_hooks_are_not_run(mine, land):
    hook = mine.path / ".git/hooks/reference-transaction"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert land("a") == "result"


def test_the_config_is_the_committed_one(mine):
    assert not Project.at(mine.path).has_uncommitted_config()
    (mine.path / CONFIG).write_text("max_parallel: 9\n")

    project = Project.at(mine.path)
    assert project.has_uncommitted_config()
    assert project.config().max_parallel == 2


def test_a_linked_worktree_has_its_own_head_and_the_shared_git_folder(mine, tmp_path):
    mine.git("worktree", "add", str(tmp_path / "second"))
    head = UserRepository(tmp_path / "second").commit({"new": ""})

    project = Project.at(tmp_path / "second")
    assert (project.head, project.git_dir.path) == (head, mine.path / ".git")


def test_a_folder_that_cannot_be_worked_on_says_what_to_do(tmp_path):
    with pytest.raises(BadInput, match="is not a folder"):
        Project.at(tmp_path / "missing")
    with pytest.raises(BadInput, match="git init"):
        Project.at(tmp_path)
    UserRepository(tmp_path).git("init")
    assert Project.at(tmp_path).head is None
