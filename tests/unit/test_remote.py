import os

import pytest

from bot.errors import BadInput, NotSetUp
from bot.remote import Target
from tests.support.user_repository import UserRepository


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    clone = UserRepository.create(tmp_path_factory.mktemp("remote") / "shop", {"a.txt": "a"})
    clone.git("remote", "add", "origin", "none")
    return clone


@pytest.fixture
def find(clone, monkeypatch):
    def find(origin="git@github.com:owner/shop.git", repository=None, **variables):
        clone.git("remote", "set-url", "origin", origin)
        for name, value in ({"GH_TOKEN": "dummy"} | variables).items():
            monkeypatch.setenv(name, value)
        return Target.find(clone.path, repository)

    return find


@pytest.fixture
def gh(tmp_path, monkeypatch):
    def gh(script):
        (tmp_path / "gh").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "gh").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    return gh


@pytest.mark.parametrize(
    "origin",
    [
        "https://github.com/owner/shop",
        "https://me:password@GitHub.com/owner/shop.git/",
        "git@github.com:owner/shop.git",
        "ssh://git@ssh.github.com:443/owner/shop.git",
    ],
)
def test_the_repository_is_read_from_the_origin(find, origin):
    assert find(origin) == Target(
        "owner/shop", "https://api.github.com", "https://github.com", "dummy"
    )


def test_the_flag_goes_before_the_variable_and_that_before_the_origin(find):
    assert find(GITHUB_REPOSITORY="owner/variable").repository == "owner/variable"
    assert find(repository="owner/flag").repository == "owner/flag"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"origin": "https://me:password@git.example/o/r"}, "is on git.example, not on github.com"),
        ({"origin": "https://github.com@git.example/o/r"}, "is on git.example"),
        ({"origin": "/srv/shop.git"}, "no origin on GitHub"),
        ({"repository": "shop"}, "OWNER/NAME"),
        ({"repository": "owner/.."}, "OWNER/NAME"),
        ({"GITHUB_SERVER_URL": "https://git.example"}, "Set both"),
        ({"GITHUB_SERVER_URL": "git.example", "GITHUB_API_URL": "git.example"}, "must be URLs"),
        ({"GH_TOKEN": "pass\nword"}, "no token has"),
    ],
)
def test_an_unclear_target_is_refused_without_showing_a_secret(find, given, message):
    with pytest.raises(BadInput, match=message) as refused:
        find(**given)
    assert "pass" not in str(refused.value)


def test_gh_token_goes_before_github_token(find):
    assert find(GITHUB_TOKEN="second").token == "dummy"
    assert find(GH_TOKEN="").token == "second"


def test_gh_is_asked_for_the_token_of_the_named_host(find, gh):
    gh('echo "$1-$2-for-$4"')
    hosts = {"GITHUB_API_URL": "https://git.example/api/v3"}
    hosts["GITHUB_SERVER_URL"] = "https://git.example"
    target = find("git@git.example:owner/shop", GH_TOKEN="", **hosts)
    assert target.token == "auth-token-for-git.example"
    assert target.token not in repr(target)


def test_with_no_token_the_ways_to_get_one_are_named(find, gh):
    gh("exit 1")
    with pytest.raises(NotSetUp, match="Set GH_TOKEN, or run `gh auth login`"):
        find(GH_TOKEN="")
