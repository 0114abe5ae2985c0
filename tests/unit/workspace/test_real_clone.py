"""A room has the tags and submodules of a real clone, from a server or from the user's clone."""

import shutil

import pytest
from starlette.responses import Response

from bot.errors import BadInput
from bot.git import GitDir, Remote
from bot.hub import Hub
from bot.local.project import Project
from bot.serving import serve_on_loopback
from bot.workspace.clone import Clone
from bot.workspace.submodule_urls import absolute, over_http
from tests.support.clock import VirtualClock
from tests.support.origin import Origin, fresh_worktree, shell
from tests.support.user_repository import UserRepository

FROM_DISK = ("-c", "protocol.file.allow=always")
OWN = Remote("https://github.example/team/app.git", lambda: "token")


def in_a_room(clone, commit, script):
    """What `script` prints, and the submodules that are missing."""
    with fresh_worktree(clone, commit, "task") as worktree:
        return shell(script, worktree.path).split(), worktree.missing_submodules


def in_a_room_on(path, script):
    project = Project.at(path)
    return in_a_room(project.clone_into(path.with_name("scratch")), project.head, script)


def with_submodule(url, commit, name="lib"):
    settings = f'[submodule "{name}"]\npath = lib\nurl = {url}\n'
    return {".gitmodules": settings, "lib": ("160000", commit)}


@pytest.fixture
def app(tmp_path):
    """It has the submodule `vendor/lib`, which has `inner`."""
    UserRepository.create(tmp_path / "inner", {"data": "inner\n"})
    lib = UserRepository.create(tmp_path / "lib", {"data": "lib\n"})
    lib.git(*FROM_DISK, "submodule", "add", "../inner")
    lib.commit({})
    lib.git("tag", "-a", "v2", "-m", "Two")
    app = UserRepository.create(tmp_path / "app", {"code": "1"})
    app.git(*FROM_DISK, "submodule", "add", "--name", "the lib", "../lib", "vendor/lib")
    app.git(*FROM_DISK, "submodule", "update", "--init", "--recursive")
    app.commit({})
    return app


@pytest.fixture
def released(tmp_path):
    """Its tag is two commits back, where a file was different."""
    released = UserRepository.create(tmp_path / "released", {"code": "1"})
    released.git("tag", "-a", "v1.6.0", "-m", "Release")
    released.commit({"code": "2"})
    released.commit({"code": "3"})
    released.git("config", "uploadpack.allowFilter", "true")
    return released


def test_tags_follow_the_remote(tmp_path):
    origin = Origin(tmp_path)
    origin.git("tag", "-a", "v1", "-m", "One", origin.commit("main", {"a": "1"}))
    origin.git("tag", "latest", "main")
    origin.git("tag", "mistake", "main")
    origin.clone.fetch("main")
    head = origin.commit("main", {"a": "2"})
    origin.git("tag", "--force", "latest", "main")
    origin.git("tag", "--delete", "mistake")

    script = "git tag; git describe; git describe --tags"
    seen, _ = in_a_room(origin.clone, origin.clone.fetch("main"), script)
    assert seen == ["latest", "v1", f"v1-1-g{head[:7]}", "latest"]


@pytest.mark.parametrize(
    "how", ["--no-local", "--depth=3", "--filter=blob:none", "--filter=tree:0"]
)
def test_any_kind_of_clone_gives_the_version_that_its_user_sees(released, tmp_path, how):
    mine = UserRepository(tmp_path / "my: clone")
    released.git("clone", how, f"file://{released.path}", str(mine.path))
    shutil.rmtree(released.path)
    before = mine.snapshot(), mine.git("count-objects", "-v")

    seen, _ = in_a_room_on(mine.path, "git describe --dirty; cat code")
    assert seen == [mine.git("describe"), "3"]
    assert (mine.snapshot(), mine.git("count-objects", "-v")) == before


def test_a_clone_that_was_deepened_is_deeper_the_next_time(released, tmp_path):
    mine = UserRepository(tmp_path / "mine")
    released.git("clone", "--depth=1", f"file://{released.path}", str(mine.path))
    assert in_a_room_on(mine.path, "git rev-list --count HEAD")[0] == ["1"]
    mine.git("fetch", "--unshallow")
    assert in_a_room_on(mine.path, "git rev-list --count HEAD")[0] == ["3"]


def test_a_partial_clone_without_the_files_of_its_head_says_what_to_do(released, tmp_path):
    options = ("--filter=blob:none", "--no-checkout")
    released.git("clone", *options, f"file://{released.path}", str(tmp_path / "mine"))
    with pytest.raises(BadInput, match="partial clone"):
        in_a_room_on(tmp_path / "mine", "true")


def test_submodules_come_from_the_users_clone_and_git_takes_them_for_its_own(app, tmp_path):
    for name in ("lib", "inner", "app/vendor"):
        shutil.rmtree(tmp_path / name)
    script = """
        git submodule -q sync --recursive; git submodule -q update --init --recursive
        git status --short; cat vendor/lib/data vendor/lib/inner/data
        git -C vendor/lib describe; git tag
    """
    assert in_a_room_on(app.path, script) == (["lib", "inner", "v2"], ())


def test_a_submodule_that_the_user_never_fetched_is_found_beside_their_remote(app, tmp_path):
    mine = tmp_path / "elsewhere/mine"
    app.git("clone", ".", str(mine))
    assert in_a_room_on(mine, "cat vendor/lib/inner/data") == (["inner"], ())
    assert not (mine / ".git/modules").exists()


def test_a_submodule_that_cannot_be_had_is_named(app, tmp_path):
    shutil.rmtree(tmp_path / "inner")
    shutil.rmtree(app.path / ".git/modules/the lib/modules")
    assert in_a_room_on(app.path, "cat vendor/lib/data") == (["lib"], ("vendor/lib/inner",))


def test_a_runner_fetches_submodules_with_its_token_and_leaves_it_out_of_the_room(app, tmp_path):
    hub = Hub(tmp_path / "hub", VirtualClock())
    token = hub.add_user("maintainer")
    for name in ("app", "lib", "inner"):
        hosted = hub.add_repository(f"team/{name}", roles={"maintainer": "admin"})
        GitDir(hosted.git_dir).run("fetch", "--tags", str(tmp_path / name), "trunk:main")
    script = "cat vendor/lib/inner/data; git -C vendor/lib describe; grep -rli auth . || true"
    with hub.serve() as url:
        clone = Clone(tmp_path / "clone.git", Remote(f"{url}/team/app.git", lambda: token))
        assert in_a_room(clone, clone.fetch("main"), script) == (["inner", "v2"], ())
        refused = Clone(tmp_path / "other.git", Remote(clone.remote.url, lambda: "expired"))
        refused.git_dir.run("fetch", str(clone.git_dir.path), "main:main")
        assert in_a_room(refused, clone.fetch("main"), "ls vendor/lib") == ([], ("vendor/lib",))


def test_another_server_is_not_sent_the_token(tmp_path):
    origin, seen = Origin(tmp_path), []

    async def other(scope, receive, send):
        seen.append(dict(scope["headers"]))
        await Response(status_code=401)(scope, receive, send)

    with serve_on_loopback(other) as url:
        origin.commit("main", with_submodule(f"{url}/team/lib.git", "1" * 40))
        head = origin.clone.fetch("main")
        own = Remote("http://127.0.0.1:1/team/app.git", lambda: "token")
        assert in_a_room(Clone(origin.clone.git_dir.path, own), head, "ls lib") == ([], ("lib",))
    assert seen
    assert not any(b"authorization" in headers for headers in seen)


@pytest.mark.parametrize(
    "url", ["{lib}", "file://{lib}", "../lib", "ext::touch {lib}/ran", "--upload-pack=touch ran"]
)
def test_a_runner_reads_no_local_path_and_runs_no_helper(tmp_path, url):
    origin, lib = Origin(tmp_path), UserRepository.create(tmp_path / "lib", {"data": ""})
    origin.commit("main", with_submodule(url.format(lib=lib.path), lib.git("rev-parse", "HEAD")))
    assert in_a_room(origin.clone, origin.clone.fetch("main"), "ls lib") == ([], ("lib",))
    assert not list(tmp_path.rglob("ran"))


def test_the_name_of_a_submodule_leads_nowhere_else(app, tmp_path):
    app.git("config", "-f", ".gitmodules", "--rename-section", "submodule.the lib", "submodule...")
    app.commit({})
    assert in_a_room_on(app.path, "ls vendor/lib; git branch --show-current")[0] == ["task"]


@pytest.mark.parametrize(
    ("url", "fetched", "with_token"),
    [
        ("../lib.git", "https://github.example/team/lib.git", True),
        ("../../../../other/lib", "https://github.example/other/lib", True),
        ("git@github.example:team/lib.git", "https://github.example/team/lib.git", True),
        ("ssh://git@GitHub.example:22/team/lib", "https://github.example/team/lib", True),
        ("git://forge.example/lib", "https://forge.example/lib", False),
        ("git@forge.example:team/lib", "https://forge.example/team/lib", False),
        ("http://github.example/team/lib", "http://github.example/team/lib", False),
        ("https://github.example:8443/lib", "https://github.example:8443/lib", False),
        ("https://github.example@forge.example/lib", "https://forge.example/lib", False),
        ("https://github.example.org/lib", "https://github.example.org/lib", False),
    ],
)
def test_where_a_url_leads_and_who_gets_the_token(url, fetched, with_token):
    remote = over_http(absolute(url, OWN.url), OWN)
    assert (remote.url, remote.token is not None) == (fetched, with_token)


def test_a_relative_url_may_start_from_an_ssh_remote():
    assert absolute("../lib.git", "git@forge.example:team/app.git") == (
        "git@forge.example:team/lib.git"
    )


@pytest.mark.parametrize(
    "url", ["git@github.example:team/app.git", "https://me:secret@github.example/team/app.git"]
)
def test_a_room_knows_its_origin_and_no_credential(tmp_path, url):
    app = UserRepository.create(tmp_path / "app", {"code": "1"})
    app.git("remote", "add", "origin", url)

    assert in_a_room_on(app.path, "git remote get-url origin")[0] == [OWN.url]
