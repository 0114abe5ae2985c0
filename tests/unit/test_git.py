import os

import pytest
from starlette.responses import Response

from bot.git import GitDir, GitFailed, Remote, remembered
from bot.serving import serve_on_loopback
from bot.workspace.clone import Clone

HUNG_UP = "\nfatal: the remote end hung up unexpectedly"


@pytest.mark.parametrize("command", ["fetch", "push", "ls-remote"])
@pytest.mark.parametrize(
    "said",
    [
        "The requested URL returned error: 503",
        "The requested URL returned error: 429",
        "Could not resolve host: github.com",
        "Failed to connect to github.com port 443 after 2 ms: Couldn't connect to server",
        "Recv failure: Connection reset by peer",
        "Empty reply from server",
        "gnutls_handshake() failed: The TLS connection was non-properly terminated.",
        "error: RPC failed; curl 92 HTTP/2 stream 0 was not closed cleanly\nfatal: early EOF",
        "error: RPC failed; HTTP 502 curl 22" + HUNG_UP,
        " ! [remote rejected] a -> a (Internal Server Error)",
        'Timeout: the command "git fetch" did not complete in 600 secs.',
    ],
)
def test_a_failure_of_the_network_or_the_server_is_an_outage(command, said):
    assert GitFailed(f"git {command} failed: {said}").is_outage


@pytest.mark.parametrize(
    "message",
    [
        "git fetch failed: The requested URL returned error: 403",
        "git fetch failed: fatal: repository 'https://github.com/o/503/' not found",
        "git fetch failed: fatal: Authentication failed",
        "git fetch failed: SSL certificate problem: self-signed certificate",
        "git fetch failed: fatal: write error: No space left on device\nfatal: early EOF",
        "git fetch failed: aborting due to possible repository corruption\nfatal: early EOF",
        "git push failed: error: RPC failed; HTTP 413 curl 22" + HUNG_UP,
        "git push failed: remote: fatal: pack exceeds maximum allowed size" + HUNG_UP,
        "git push failed: remote: error: GH013: Repository rule violations found",
        "git push failed: remote: lint timed out\n ! [remote rejected] (pre-receive hook declined)",
        'git grep failed: Timeout: the command "git grep" did not complete in 10 secs.',
    ],
)
def test_a_refusal_or_a_broken_repository_is_no_outage(message):
    assert not GitFailed(message).is_outage


@pytest.mark.parametrize(
    ("status", "is_outage"), [(500, True), (503, True), (403, False), (404, False)]
)
def test_the_words_of_the_real_git_are_understood(tmp_path, status, is_outage):
    git = GitDir.create(tmp_path)
    commit = git.run("commit-tree", git.run("mktree").text, "-m", "A").text
    with serve_on_loopback(Response(status_code=status)) as url, pytest.raises(GitFailed) as failed:
        git.push(Remote(url), commit, "refs/heads/a", None)
    assert failed.value.is_outage == is_outage


def test_an_outage_is_not_taken_for_a_commit_that_is_gone(tmp_path):
    with serve_on_loopback(Response(status_code=503)) as url, pytest.raises(GitFailed, match="503"):
        Clone(tmp_path, Remote(url)).obtain("a" * 40)


def test_refs_are_read_as_git_lists_them_whether_packed_or_not(tmp_path):
    git = GitDir.create(tmp_path)
    old, new = (git.run("commit-tree", git.run("mktree").text, "-m", it).text for it in "AB")
    git.run("tag", "-m", "Annotated", "v1/final", old)
    for ref in ("refs/heads/packed", "refs/heads/moved", "refs/tags/caf\udce9"):
        git.run("update-ref", ref, old)
    git.run("pack-refs", "--all")
    for ref in ("refs/heads/moved", "refs/heads/deep/\udcff"):
        git.run("update-ref", ref, new)
    (tmp_path / "refs/heads/packed.lock").write_text(new)

    listing = os.fsdecode(git.run("for-each-ref", "--format=%(refname) %(objectname)").stdout)
    assert git.refs("refs/") == dict(line.split() for line in listing.splitlines())
    assert git.refs("refs/heads/m") == {"refs/heads/moved": new}
    assert [git.tip(f"refs/heads/{it}") for it in ("packed", "moved")] == [old, new]
    for name in ("refs/heads/deep", "refs/../config", "refs/\0/", "HEAD"):
        assert git.tip(name) is None
    assert git.refs("refs/../") == git.refs("refs/\0/") == {}


def test_an_answer_is_remembered_for_an_object_id_and_never_for_a_name():
    asked = []
    question = remembered(lambda repository, revision: asked.append(revision))

    for revision in ("a" * 40, "main") * 2:
        question("repository", revision)

    assert asked == ["a" * 40, "main", "main"]
