import json

import pytest

from bot.config import Config
from bot.git import Author, GitDir, Remote
from bot.workspace.evidence import MAX_KEPT, MAX_SCREENSHOTS, Recorder, only_reads
from bot.workspace.evidence_store import BRANCH, EvidenceBranch, EvidenceFolder
from bot.workspace.room import Ran
from tests.support.hub import open_site
from tests.support.origin import Origin

TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"


@pytest.mark.parametrize(
    "command",
    [
        "",
        "true",
        "cat app.py",
        "cd src && grep -rn 'run; it' . | head -3 2>&1",
        'echo "it works" # python app.py',
        "if test -f app.py; then echo yes; fi",
        "git log; ls -l",
        'got=$(cat app.py); test -n "$got"',
        "for it in *.py; do cat $it; done",
        'cd "$HOME"; echo "$PWD; ./app"',
    ],
)
def test_a_command_that_shows_files_or_prints_text_only_reads(command):
    assert only_reads(command)


@pytest.mark.parametrize(
    "command",
    [
        "./app",
        "cat input | python app.py",
        'test "$(./app)" = ok',
        "echo `./app`",
        "if ./app; then echo yes; fi",
        "echo start\nPORT=1 ./app",
        "catalogue --list",
        "got=$(./app)",
        "for it in a b; do ./app $it; done",
        'cd "$HOME"; ~/bin/app "$1"; echo "status $?"',
        '"$HOME/bin/app"',
        'echo "it\'s $(./app)"',
    ],
)
def test_any_other_runs_something(command):
    assert not only_reads(command)


def test_secrets_are_taken_out_of_commands_and_output(monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "open sesame")
    monkeypatch.setenv("SHOP_HOME", "/srv/shop")
    recorder = Recorder(Config(sandbox="host", pass_env=("SHOP_PASSWORD", "SHOP_HOME")))

    piece = recorder.record("command", f"app {TOKEN}", Ran(0, f"open sesame in /srv/shop, {TOKEN}"))

    assert (piece.action, piece.output) == ("app [redacted]", "[redacted] in /srv/shop, [redacted]")


def test_what_is_kept_fits_a_comment_and_what_is_cited_comes_first(tmp_path):
    recorder = Recorder(Config())
    for _ in range(100):
        recorder.record("browser", "a" * 9_000, Ran(0, "o" * 9_000), b"image")

    kept = recorder.keep(EvidenceFolder(tmp_path), "review", {"E1"})

    assert sum(len(it.action) + len(it.output) for it in kept) < 1.3 * MAX_KEPT
    assert len(kept[0].output) > 2 * len(kept[1].output)
    assert kept[0].screenshot == str(tmp_path / "review-1/E1.jpg")
    assert len(list(tmp_path.glob("*/*.jpg"))) == MAX_SCREENSHOTS
    assert "o" * 4_000 in (tmp_path / "review-1/E2.txt").read_text()


def test_screenshots_go_to_a_side_branch_where_each_commit_stays_reachable(tmp_path):
    origin = Origin(tmp_path)
    main, remote = origin.commit("main", {"app": ""}), Remote(str(origin.git_dir.path))

    links = [
        EvidenceBranch(tmp_path / runner, remote).keep("review", (), {"E1": runner.encode()})["E1"]
        for runner in ("one", "two", "one")
    ]

    commits = origin.git("rev-list", "--reverse", BRANCH).split()
    assert links == [f"{tmp_path}/origin/blob/{it}/E1.jpg?raw=true" for it in commits]
    assert [origin.read(it, "E1.jpg") for it in commits] == ["one", "two", "one"]
    assert origin.tip("main") == main
    assert "app" not in origin.paths(BRANCH)


def test_a_job_that_loses_the_race_for_that_branch_pushes_again(tmp_path, monkeypatch):
    origin, push = Origin(tmp_path), GitDir.push

    def after_another(*arguments, **options):
        monkeypatch.setattr(GitDir, "push", push)
        origin.commit(BRANCH, {"E1.jpg": "theirs"})
        return push(*arguments, **options)

    monkeypatch.setattr(GitDir, "push", after_another)
    store = EvidenceBranch(tmp_path / "scratch", Remote(str(origin.git_dir.path)))

    assert store.keep("review", (), {"E1": b"ours"})
    assert origin.read(f"{BRANCH}^", "E1.jpg") == "theirs"


def test_a_screenshot_that_cannot_be_pushed_is_said_to_be_missing(tmp_path):
    recorder = Recorder(Config())
    recorder.record("browser", "open", Ran(0, "A page."), b"image")
    store = EvidenceBranch(tmp_path / "scratch", Remote(str(tmp_path / "no-repository")))

    [piece] = recorder.keep(store, "review", {"E1"})

    assert (piece.screenshot, piece.output) == (
        None,
        "A page.\n[Its screenshot could not be stored.]",
    )


def test_screenshots_are_committed_as_the_bot_with_its_sign_off(tmp_path):
    origin, bot = Origin(tmp_path), Author("bot", "bot@example.com")
    store = EvidenceBranch(tmp_path / "scratch", origin.clone.remote, bot, "Signed-off-by: bot")
    store.keep("review", (), {"E1": b"image"})
    shown = origin.git("log", "--format=%ae %ce %(trailers)", BRANCH)
    assert shown.strip() == "bot@example.com bot@example.com Signed-off-by: bot"


@pytest.mark.parametrize("branch_exists", [False, True])
def test_evidence_commit_disables_vercel_deployments(tmp_path, branch_exists):
    origin = Origin(tmp_path)
    if branch_exists:
        origin.commit(BRANCH, {"E1.jpg": "old image"})

    EvidenceBranch(tmp_path / "scratch", origin.clone.remote).keep("review", (), {"E1": b"image"})

    assert json.loads(origin.read(BRANCH, "vercel.json")) == {"git": {"deploymentEnabled": False}}


def test_vercel_is_disabled_in_each_web_project_of_default_branch(tmp_path):
    origin = Origin(tmp_path)
    paths = ["apps/wéb shop/package.json", "api/vercel.json", "node_modules/a/package.json", "b/c"]
    origin.commit("main", dict.fromkeys(paths, "{}"))
    origin.git("symbolic-ref", "HEAD", "refs/heads/main")
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.git("config", "core.quotePath", "false")
    store = EvidenceBranch(tmp_path / "scratch", origin.clone.remote)

    for evidence_id in ("E1", "E2"):
        store.keep("review", (), {evidence_id: b"image"})

    configs = ["api/vercel.json", "apps/wéb shop/vercel.json", "vercel.json"]
    assert origin.paths(BRANCH) == ["E2.jpg", "README.md", *configs]
    assert {origin.read(BRANCH, path) for path in configs} == {origin.read(BRANCH, "vercel.json")}


def test_web_projects_are_listed_over_http(tmp_path):
    with open_site(tmp_path) as site:
        site.commit("main", {"web/package.json": "{}"})
        remote = Remote(f"{site.url}/{site.name}.git", lambda: site.maintainer.token)

        EvidenceBranch(tmp_path / "scratch", remote).keep("review", (), {"E1": b"image"})

        assert "deploymentEnabled" in site.hosted.run("show", f"{BRANCH}:web/vercel.json").text
