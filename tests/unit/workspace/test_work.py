"""What lands is what the agent made."""

import pytest

from bot.core.model.checks import Leftovers
from bot.local.project import Project
from bot.workspace.baseline import Baseline
from bot.workspace.changes import Why
from bot.workspace.work import work_since
from tests.support.origin import Origin, fresh_worktree, shell
from tests.support.user_repository import UserRepository

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
LFS = {".gitattributes": "*.png filter=lfs -text\n*.ipynb filter=strip\n", "old.png": POINTER}
CRLF = {
    ".gitattributes": "*.bat text eol=crlf\n*.txt text\n",
    "mixed.bat": "a\r\nb\n",
    "old.txt": "a\r\n",
}


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path)


@pytest.fixture
def with_submodule(tmp_path):
    """Runs a script beside the submodule `lib`, and gives what changed and what was left out."""
    UserRepository.create(tmp_path / "lib", {"data": "1", ".gitignore": "*.o\n"})
    app = UserRepository.create(tmp_path / "app", {"code": "1"})
    app.git("-c", "protocol.file.allow=always", "submodule", "add", str(tmp_path / "lib"))
    head = app.commit({})
    clone = Project.at(app.path).clone_into(tmp_path)

    def run(script):
        with fresh_worktree(clone, head, "task") as worktree:
            shell("echo built > lib/generated", worktree.path)
            baseline = Baseline.take(worktree, Leftovers())
            shell(f"LIB={tmp_path}/lib; echo 2 > code; {script}", worktree.path)
            work = work_since(baseline)
        return set(clone.changed_paths(head, work.tree)), work.left_out

    return run


def unchanged(files):
    return {path: ("100644", text.encode()) for path, text in files.items()}


@pytest.mark.parametrize(
    "script",
    ["true", "touch *", "touch *; git commit -qam Nothing", "cp old.txt x; mv x old.txt"],
)
def test_untouched_files_keep_their_blobs(origin, script):
    assert origin.work(CRLF, script) == (unchanged(CRLF), {})


def test_a_new_rule_or_mode_converts_only_what_was_edited(origin):
    script = r"echo '* text' > .gitattributes; chmod +x run; touch old; printf 'b\r\n' > new"
    carried, _ = origin.work({"run": "a\r\n", "old": "a\r\n"}, script)
    assert carried["run"] == ("100755", b"a\r\n")
    assert (carried["old"][1], carried["new"][1]) == (b"a\r\n", b"b\n")


@pytest.mark.parametrize(
    "then", ["true", "git commit -qm Work", "git update-index --index-version 4"]
)
def test_what_the_agent_did_in_the_index_counts(origin, then):
    files = {".gitignore": "lib/\n", "lib/old": "", "local": "", ".env": "", "run": "", "anew": ""}
    script = f"""
        touch lib/new lib/planned lib/unwanted tool {"x" * 200}; git add -f lib/new tool x*; rm x*
        git add -fN lib/planned
        git rm -q --cached local .env; echo .env >> .gitignore; echo mine > .env
        git rm -q anew; echo 2 > anew
        git update-index --chmod=+x run tool; {then}
    """
    carried, left_out = origin.work(files, script)
    assert set(carried) == {
        ".gitignore",
        "anew",
        "lib/new",
        "lib/old",
        "lib/planned",
        "run",
        "tool",
    }
    assert (carried["run"][0], carried["tool"][0], left_out) == ("100755", "100755", {})


def test_going_back_to_an_older_commit_removes_nothing(origin):
    origin.commit("main", {"a": ""})
    assert set(origin.work({"earlier": ""}, "git reset -q HEAD^")[0]) == {"a", "earlier"}


def test_a_lock_file_that_setup_rewrote_can_be_mended(origin):
    files, lock = (
        {"manifest": "2", "uv.lock": "1"},
        "cmp -s manifest uv.lock || cp manifest uv.lock",
    )
    assert origin.work(files, lock, setup=lock)[0]["uv.lock"][1] == b"2"
    assert origin.work(files, "git add -A", setup=lock)[0]["uv.lock"][1] == b"1"


@pytest.mark.parametrize(
    ("script", "lands", "named"),
    [("true", b"1", []), ("printf 2 > schema", b"2", []), ("git add -A", b"1", ["schema"])],
)
def test_another_file_that_setup_rewrote_lands_only_once_written(origin, script, lands, named):
    carried, left_out = origin.work({"schema": "1"}, script, setup="printf 2 > schema")
    assert list(left_out) == named
    assert carried["schema"][1] == lands


@pytest.mark.parametrize("then", ["true", "git add -A; git commit -qm Work"])
@pytest.mark.parametrize("rules", ["rm .gitignore", "echo '!*' > .gitignore"])
def test_what_setup_left_stays_out_whatever_becomes_of_gitignore(origin, rules, then):
    setup = "mkdir build logs; touch build/out logs/a.log .env 'a [b]'"
    script = f"{rules}; echo again | tee build/out build/more; touch logs/README; {then}"
    carried, left_out = origin.work({".gitignore": "build/\n.env\n*.log\n"}, script, setup)
    assert set(carried) - {".gitignore"} == {"logs/README"}
    assert left_out == dict.fromkeys((".env", "build/", "logs/a.log"), Why.BY_PRODUCT)


@pytest.mark.parametrize("then", ["true", "git add -A"])
def test_what_the_checks_leave_stays_out_and_is_named_unless_it_is_forced(origin, then):
    leftovers = ("junit.xml", "coverage/", "golden/", "run.log")
    script = f"""
        mkdir coverage golden __pycache__
        touch mine junit.xml coverage/lcov golden/page run.log __pycache__/a.pyc
        git add -f golden made; {then}
    """
    carried, left_out = origin.work({".gitignore": "*.log"}, script, "touch made", leftovers)
    assert set(carried) == {".gitignore", "mine", "golden/page", "made"}
    assert left_out == dict.fromkeys(("junit.xml", "coverage/"), Why.BY_PRODUCT)


def test_the_exclude_file_is_not_written_through_a_symlink(origin, tmp_path):
    (tmp_path / "exclude").write_text("mine")
    origin.work({"a": ""}, "true", f"ln -s {tmp_path}/exclude .git/info/exclude")
    origin.work({"b": ""}, "true", f"rmdir .git/info; ln -s {tmp_path} .git/info")
    assert (tmp_path / "exclude").read_text() == "mine"


def test_nothing_lands_raw_under_a_filter(origin):
    script = "cp old.png copy.png; echo raw | tee old.png new.png a.ipynb plain"
    carried, left_out = origin.work(LFS, script)
    assert carried == unchanged(LFS | {"copy.png": POINTER, "plain": "raw\n"})
    assert left_out == dict.fromkeys(("old.png", "new.png", "a.ipynb"), Why.FILTER)


def test_files_that_github_would_refuse_are_left_out_unread(origin, monkeypatch):
    monkeypatch.setattr("bot.workspace.work.MAX_PUSH_BYTES", 1000)
    script = "truncate -s 500G sparse grown; truncate -s 600 b; truncate -s 700 c"
    carried, left_out = origin.work({"grown": ""}, script)
    assert carried == unchanged({"grown": "", "b": "\0" * 600})
    assert left_out == {"sparse": Why.TOO_LARGE, "grown": Why.TOO_LARGE, "c": Why.TOO_MUCH}


@pytest.mark.parametrize(
    ("script", "left_out"),
    [
        ("touch lib/data lib/a.o; git add -A", {}),
        ("echo 2 | tee lib/data lib/new", dict.fromkeys(("lib/data", "lib/new"), Why.IN_SUBMODULE)),
        ("rm lib/data", {"lib/data": Why.IN_SUBMODULE}),
        ("git -C lib commit -q --allow-empty -m More; git add lib", {"lib": Why.SUBMODULE}),
        ("git mv lib moved", dict.fromkeys(("lib", "moved", ".gitmodules"), Why.SUBMODULE)),
        (
            "git -c protocol.file.allow=always submodule -q add $LIB more",
            dict.fromkeys(("more", ".gitmodules"), Why.SUBMODULE),
        ),
    ],
)
def test_changes_to_a_submodule_are_named_and_the_rest_lands(with_submodule, script, left_out):
    assert with_submodule(script) == ({"code"}, left_out)


def test_a_submodule_can_be_removed(with_submodule):
    assert with_submodule("git rm -qf lib") == ({"code", "lib", ".gitmodules"}, {})


def test_a_submodule_can_become_plain_files(with_submodule):
    script = "git rm -q --cached lib; rm lib/.git lib/generated .gitmodules"
    changed = {"code", ".gitmodules", "lib", "lib/data", "lib/.gitignore"}
    assert with_submodule(script) == (changed, {})


def test_a_new_url_for_a_submodule_is_left_out(with_submodule):
    script = "sed -i 's|url = .*|url = http://127.0.0.1:1/lib|' .gitmodules"
    assert with_submodule(script) == ({"code"}, {".gitmodules": Why.SUBMODULE})


def test_a_nested_repository_that_was_staged_is_no_submodule(with_submodule):
    assert with_submodule("git clone -q $LIB copy; git add -A") == (
        {"code", "copy/data", "copy/.gitignore"},
        {},
    )
