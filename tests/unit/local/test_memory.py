import json

import pytest

from bot.core.model.environment import Memory
from bot.errors import BadInput
from bot.local import memory
from bot.local.project import Project
from tests.support.user_repository import UserRepository


@pytest.fixture
def project(tmp_path):
    return Project.at(UserRepository.create(tmp_path / "shop", {"a.txt": "a"}).path)


def save(project, **fields):
    folder = project.git_dir.path / "factory" / "memory"
    folder.mkdir(parents=True)
    kept = {"memory": Memory().model_dump(mode="json"), "paths": ["a.txt"], **fields}
    (folder / "factory-goal.json").write_text(json.dumps(kept))


@pytest.mark.parametrize("fields", [{}, {"version": memory.VERSION}])
def test_a_memory_of_this_version_or_from_before_versions_is_recalled(project, fields):
    save(project, **fields)

    assert memory.recall(project) == Memory()


def test_a_newer_memory_asks_for_an_upgrade(project):
    save(project, version=memory.VERSION + 1, lessons=[])

    with pytest.raises(BadInput, match=r"newer App Factory\. Upgrade"):
        memory.recall(project)


def test_a_damaged_memory_is_passed_over(project):
    save(project, paths=None)

    assert memory.recall(project) is None


def test_a_run_that_only_changed_files_is_recalled_once_it_is_merged(tmp_path):
    shop = UserRepository.create(tmp_path / "shop", {"a.txt": "a"})
    shop.git("switch", "--create", "result")
    shop.commit({"a.txt": "changed"})
    shop.git("switch", "trunk")
    memory.keep(Project.at(shop.path), Memory(), (), "result")
    assert memory.recall(Project.at(shop.path)) is None

    shop.git("merge", "result")

    assert memory.recall(Project.at(shop.path)) == Memory()
