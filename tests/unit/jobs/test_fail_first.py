import pytest

from bot.core.model.environment import Environment
from bot.core.model.fail_first import WithoutTheChange
from bot.jobs.fail_first import run_without_the_change
from tests.support.origin import Origin

BASE = {"a.txt": "old\n", "README.md": "old\n", "tests/gone.sh": "false\n"}
CODE = {"a.txt": "new\n"}
INLINE = {"lib.rs": "#[test]\n"}


@pytest.fixture
def run(tmp_path):
    def run(files, **environment):
        origin = Origin(tmp_path)
        origin.commit("task", files, start=origin.commit("main", BASE))
        head, base = origin.clone.fetch_with_base("task", "main")
        context = origin.context()
        environment = Environment(**{"checks": ("true",)} | environment)
        return run_without_the_change(base, origin.clone.tree_of(head), environment, context)

    return run


def test_the_patchs_tests_meet_the_bases_code_and_docs(run):
    name = 'tests/a b/"é".sh'
    script = "#!/bin/sh\necho $(cat a.txt README.md tests/fixtures/a; ls tests); grep new a.txt\n"
    tests = {name: ("100755", script), "tests/fixtures/a": "new\n", "tests/gone.sh": None}
    found = run(CODE | tests | {"README.md": "new\n"}, checks=("tests/a*/*.sh",))
    assert (found.outcome, found.tests) == (WithoutTheChange.FAIL, (name,))
    assert found.runs[0].log.startswith("old old new a b fixtures\n")


def test_a_check_that_only_rewrites_a_test_passes_and_leaves_no_warm_start(run, monkeypatch):
    monkeypatch.delattr("bot.workspace.warm_start.WarmStart.save")
    monkeypatch.setattr("bot.jobs.set_up._only_the_factory_has", lambda *_: False)
    found = run(CODE | {"test_a.py": "x\n"}, setup=("true",), checks=("echo >> test_a.py",))
    assert found.outcome is WithoutTheChange.PASS_ANYWAY


@pytest.mark.parametrize(
    ("files", "environment", "outcome"),
    [
        ({"README.md": "new\n", "test_a.py": "x\n"}, {}, None),
        (CODE | {"test_a.py": "x\n"}, {"by_ci": True}, None),
        (CODE, {"checks": ()}, WithoutTheChange.NO_TESTS),
        (INLINE, {}, WithoutTheChange.INSEPARABLE),
        (INLINE | {"tests/a.rs": "x\n"}, {}, WithoutTheChange.INSEPARABLE),
        (INLINE | {"tests/a.rs": "x\n"}, {"checks": ("false",)}, WithoutTheChange.FAIL),
    ],
)
def test_the_outcome(run, files, environment, outcome):
    found = run(files, **environment)
    assert (found and found.outcome) is outcome
