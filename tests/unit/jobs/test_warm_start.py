"""`setup` always runs, and starts from what it made on the base where that is safe."""

import pytest

from bot.core.model.checks import Candidate
from bot.core.model.environment import Environment
from bot.core.model.jobs.develop import DevelopSpec
from bot.jobs import candidates
from bot.jobs.develop import develop
from tests.support.origin import TASK, Origin


class Runner:
    """Its `setup` notes each run, and downloads what requirements.txt lists and it lacks."""

    def __init__(self, folder, place):
        self.origin, self.log = Origin(folder), folder / "log"
        self.base = self.origin.commit("main", {"requirements.txt": "a b", "code.in": "1"})
        self.context = self.origin.context(f"touch {place}/planted work")
        self.install = (
            f"echo setup >> {self.log}; mkdir -p {place}; for name in $(cat requirements.txt); do"
            f" test -e {place}/$name || {{ touch {place}/$name; echo $name >> {self.log}; }}; done"
        )

    def candidate(self, patch=False):
        clone = self.origin.clone
        return Candidate(base=clone.fetch("main"), heads=(clone.fetch("task"),) if patch else ())

    def check(self, *checks, files=None, setup=()):
        """What `setup` logged, and whether the checks passed. With no `files`, on the base."""
        self.log.write_text("")
        if files:
            self.origin.commit("task", files, start=self.base)
        commands = Environment(setup=(self.install, *setup), checks=checks)
        proof = candidates.run_once(self.candidate(patch=bool(files)), commands, self.context)
        return self.log.read_text().split(), not proof.failures


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path, "node_modules")


@pytest.mark.parametrize("place", ["~/.venv", "node_modules", "deps/cache"])
def test_a_later_room_runs_setup_and_downloads_nothing(tmp_path, place):
    runner = Runner(tmp_path, place)
    check = f"ls {place}/a {place}/b"

    assert runner.check(check) == (["setup", "a", "b"], True)
    assert runner.check(check, files={"code.in": "2"}) == (["setup"], True)


@pytest.mark.parametrize("place", ["~/.venv", "node_modules"])
def test_a_dependency_that_a_patch_removes_is_gone(tmp_path, place):
    runner = Runner(tmp_path, place)
    runner.check(f"ls {place}/b")

    assert runner.check(f"ls {place}/b", files={"requirements.txt": "a"}) == (["setup", "a"], False)


@pytest.mark.parametrize("place", ["~/.venv", "node_modules"])
def test_nothing_of_an_agent_a_patch_or_a_check_reaches_a_later_room(tmp_path, place):
    runner = Runner(tmp_path, place)
    check = f"test ! -e {place}/planted && touch {place}/planted"
    commands = Environment(setup=(runner.install,), checks=(check,))
    branches = {"base_branch": "main", "branch": "agent"}
    spec = DevelopSpec(task=TASK, architecture="", environment=commands, attempt=1, **branches)

    develop(spec, runner.context)

    assert runner.check(check, files={"code.in": "2"}) == (["setup"], True)
    assert runner.check(check) == (["setup"], True)


def test_what_setup_makes_on_a_patch_is_not_kept(runner):
    runner.check(files={"code.in": "2"})

    assert runner.check(files={"code.in": "3"}) == (["setup", "a", "b"], True)


def test_another_environment_starts_cold(runner):
    runner.check()

    assert runner.check(setup=("true",)) == (["setup", "a", "b"], True)


def test_what_is_installed_finds_itself_at_the_same_path(runner):
    setup = ('test -e ~/place || echo "$PWD $HOME" > ~/place',)
    check = 'test "$(cat ~/place)" = "$PWD $HOME"'
    runner.check(check, setup=setup)

    assert runner.check(check, setup=setup, files={"code.in": "2"}) == (["setup"], True)


def test_build_output_is_older_than_the_checkout(runner):
    build = ("test code.out -nt *.in || cp *.in code.out",)
    runner.check("cmp code.in code.out", setup=build)

    changed = {"code.in": "2"}
    assert runner.check("cmp code.in code.out", setup=build, files=changed) == (["setup"], True)


def test_the_output_of_a_deleted_source_is_gone_and_the_downloads_stay(runner):
    build = ("mkdir -p build; cp *.in build || true",)
    runner.check("ls build/code.in", setup=build)

    assert runner.check("ls build/code.in", setup=build, files={"code.in": None}) == (
        ["setup"],
        False,
    )


def test_a_setup_that_works_only_once_is_run_cold(runner):
    runner.check(setup=("mkdir build",))

    assert runner.check(setup=("mkdir build",), files={"code.in": "2"})[1]


def test_kept_files_never_replace_or_pass_through_what_a_patch_adds(runner, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    runner.base = runner.origin.commit("main", {"app/main.js": ""})
    setup = (
        "sh -c 'test -e $0de || echo old > $0de; test -L $1p || mkdir -p $1p/node_modules' ma ap",
    )
    runner.check("grep new made", setup=setup)

    assert runner.check("grep new made", setup=setup, files={"made": "new"}) == (["setup"], True)
    link = {"app/main.js": None, "app": ("120000", str(outside))}
    assert runner.check("grep new made", setup=setup, files=link)[0] == ["setup"]
    assert list(outside.iterdir()) == []


def test_a_proof_lists_what_the_checks_leave_but_not_what_setup_does(runner):
    commands = Environment(
        setup=("mkdir reports; touch made",),
        checks=("mkdir coverage; touch junit.xml coverage/lcov.info reports/a.xml",),
    )

    proof = candidates.run_twice_if_red(runner.candidate(), commands, runner.context)

    assert proof.leftovers.made == ("coverage/", "junit.xml", "reports/a.xml")


@pytest.mark.parametrize(
    ("setup", "changed"),
    [
        ("sh ./scripts/install.sh", "scripts/install.sh"),
        ("sh scripts/install.sh", "tools.list"),
        ("make deps || true", "Makefile"),
        ("cp -n code.in .env", "code.in"),
        ("cp -r assets public", "assets/a.css"),
    ],
)
def test_a_change_to_what_setup_names_starts_cold(runner, setup, changed):
    files = {"scripts/install.sh": "cat tools.list", "tools.list": "", "assets/a.css": ""}
    runner.base = runner.origin.commit("main", files | {"Makefile": ""})
    runner.check(setup=(setup,))

    assert runner.check(setup=(setup,), files={"other": ""})[0] == ["setup"]
    assert runner.check(setup=(setup,), files={changed: "true"})[0] == ["setup", "a", "b"]


def test_the_second_run_of_a_failure_builds_afresh_and_downloads_nothing(runner):
    commands = Environment(
        setup=(runner.install, "test -e out || cat *.in > out"), checks=("cmp code.in out",)
    )
    candidates.run_twice_if_red(runner.candidate(), commands, runner.context)
    runner.origin.commit("task", {"code.in": "2"}, start=runner.base)

    proof = candidates.run_twice_if_red(runner.candidate(patch=True), commands, runner.context)

    assert not proof.failures
    assert runner.log.read_text().split() == ["setup", "a", "b", "setup", "setup"]
