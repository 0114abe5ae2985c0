import pytest

from bot.errors import FactoryError
from bot.workspace.clean_room.image import default_image
from tests.support.origin import Origin, fresh_worktree, shell

COMMIT = "git -c user.name=agent -c user.email=agent@example.com commit -qm work"
SUBMODULE = ("160000", "1" * 40)


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path)


def after(origin, files, script, setup=""):
    """What is carried once `script` has run on `files`: path -> (mode, content)."""
    return origin.work(files, script, setup)[0]


def plain(content):
    return ("100644", content)


def test_git_carries_every_kind_of_file(origin):
    script = r"""
        mv old new; chmod +x run; ln -s /nowhere link; printf 2 > same-size
        printf '\0\377' > binary; printf 'a\r\n' > crlf; : > "$(printf ':-é *\n"')"
    """
    files = {"old": "moved", "run": "", "same-size": "1", "lib": SUBMODULE}
    assert after(origin, files, script) == {
        "new": plain(b"moved"),
        "run": ("100755", b""),
        "link": ("120000", b"/nowhere"),
        "same-size": plain(b"2"),
        "binary": plain(b"\0\377"),
        "crlf": plain(b"a\r\n"),
        ':-é *\n"': plain(b""),
        "lib": SUBMODULE,
    }


def test_files_folders_and_links_may_take_each_others_place(origin, tmp_path):
    (tmp_path / "inner").write_text("outside the worktree")
    files = {"file": "", "folder/inner": "", "linked/inner": "", "lib": SUBMODULE}
    script = f"""
        rm -r file folder linked lib
        mkdir file; : > file/inner; : > folder; ln -s {tmp_path} linked
    """
    assert after(origin, files, script) == {
        "file/inner": plain(b""),
        "folder": plain(b""),
        "linked": ("120000", bytes(tmp_path)),
    }


@pytest.mark.parametrize(
    "then",
    [
        "git add -A; git commit -qm work; git checkout -qb other",
        "git add -A; git commit -qm work; git reset -q HEAD^; git gc -q --prune=now",
        "rm -rf .git",
        "rm -rf .git; git init -q; git add b",
        "rm .git/index",
        "rm .git/index; mkfifo .git/index",
        "rm .git/HEAD; ln -s /dev/zero .git/HEAD",
        "truncate -s 40 .git/index",
        "git update-index --split-index",
        "rm -rf .git; echo junk > .git",
        "echo b > .git/info-exclude; git config core.excludesFile .git/info-exclude",
    ],
)
def test_the_files_decide_whatever_the_agent_does_with_git(origin, then):
    assert set(after(origin, {"a": ""}, f": > b; {then}")) == {"a", "b"}


def test_the_agent_starts_on_its_branch_with_history_and_a_clean_status(origin):
    head = origin.commit("main", {"a": "1"})
    with fresh_worktree(origin.clone, origin.clone.fetch("main"), "factory/a") as worktree:
        seen = shell("git status --short --branch; git rev-parse HEAD", worktree.path)
    assert seen == f"## factory/a\n{head}\n"


def test_ignored_files_and_droppings_stay_out_unless_tracked(origin):
    files = {".gitignore": "*.log\n", "kept.log": "1", "node_modules/kept": "1"}
    script = """
        mkdir -p src/__pycache__ .pytest_cache env/bin
        touch new.log src/__pycache__/a.pyc .pytest_cache/a node_modules/new
        touch env/pyvenv.cfg env/bin/a
        printf 2 | tee kept.log > node_modules/kept
    """
    carried = after(origin, files, script)
    assert set(carried) == set(files)
    assert carried["kept.log"] == carried["node_modules/kept"] == plain(b"2")


def test_what_setup_did_is_not_the_agents_work_unless_the_agent_changed_it(origin):
    setup = "echo setup | tee lock made adopted; rm removed"
    assert after(origin, {"lock": "1", "removed": "1"}, "printf agent > adopted", setup) == {
        "lock": plain(b"1"),
        "removed": plain(b"1"),
        "adopted": plain(b"agent"),
    }


def test_nested_repositories_are_carried_as_plain_files(origin):
    script = f"""
        git init -q app; git init -q app/inner; cd app
        echo built > .gitignore; touch a built inner/b; git add a; {COMMIT}
    """
    assert set(after(origin, {"a": ""}, script)) == {"a", "app/.gitignore", "app/a", "app/inner/b"}


def test_the_runner_runs_nothing_that_the_agents_git_data_names(origin, tmp_path):
    script = f"""
        for folder in . lib nested; do (
            git init -q $folder; cd $folder
            echo '* filter=mark' > .gitattributes; git add .gitattributes; {COMMIT}
            git config core.fsmonitor 'touch {tmp_path}/ran'
            git config filter.mark.clean 'touch {tmp_path}/ran'
        ) done
    """
    assert after(origin, {"lib": SUBMODULE}, script)["lib"] == SUBMODULE
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "trap",
    [
        "mkfifo .gitignore .gitattributes",
        "mkdir d; mkfifo d/.gitignore",
        "truncate -s 50G .gitignore",
        "mkdir -p d/.git/objects d/.git/refs; mkfifo d/.git/HEAD",
        "mkdir d; mkfifo $OUT/HEAD; echo gitdir: $OUT > d/.git",
        "mkfifo $OUT/pipe; ln -s $OUT/pipe .gitmodules; rmdir lib",
        "echo b > $OUT/rules; ln -s $OUT/rules .gitignore",
        "mkdir -p $(yes d/ | head -3000 | tr -d '\\n')",
    ],
)
def test_nothing_that_the_agent_leaves_blocks_the_runner_or_leads_it_outside(
    origin, tmp_path, monkeypatch, trap
):
    monkeypatch.setattr("bot.workspace.worktree.GIT_SECONDS", 10)
    carried = after(origin, {"a": "", "lib": SUBMODULE}, f"OUT={tmp_path}; echo 1 > b; {trap}")
    assert carried["b"] == plain(b"1\n")


def test_files_and_folders_are_carried_whatever_their_modes(origin):
    carried = after(origin, {"d/a": ""}, "printf 1 | tee d/a d/b; chmod 0 d/a d/b d .")
    assert carried == {"d/a": plain(b"1"), "d/b": plain(b"1")}


def test_a_worktree_that_was_replaced_is_an_error(origin):
    with pytest.raises(FactoryError, match="replaced"):
        after(origin, {"a": ""}, "cd ..; mv repository other; ln -s other repository")


def test_a_baseline_leaves_git_data_where_it_was(origin):
    setup = "git init -q nested"
    assert set(after(origin, {"a": ""}, "test -d nested/.git; git log > b", setup)) == {"a", "b"}


@pytest.mark.parametrize(
    ("files", "image"),
    [
        ({"README.md": ""}, "python:3.15"),
        ({"package.json": "{}", ".nvmrc": "22"}, "node:22"),
        ({"package.json": "{}", ".nvmrc": ("120000", "/dev/zero")}, "node:26"),
        ({"package.json": "{}", "go.mod": ""}, "golang:1"),
        ({"go.mod/file": ""}, "python:3.15"),
        ({"package.json": " " * 2_000_001}, "node:26"),
    ],
)
def test_the_default_image_is_that_of_the_first_stack(origin, files, image):
    origin.commit("main", files)
    with fresh_worktree(origin.clone, origin.clone.fetch("main"), "task") as worktree:
        assert default_image(worktree.checked_out)[0] == image


def test_a_worktree_is_removed_when_the_runner_is_stopped(origin):
    origin.commit("main", {"a": ""})
    opened = fresh_worktree(origin.clone, origin.clone.fetch("main"), "task")
    with pytest.raises(SystemExit), opened as worktree:
        raise SystemExit
    assert not worktree.path.parent.exists()
