"""Each way of forcing a pass, beside an innocent look-alike. A line break is written as `¶`."""

import pytest

from bot.scan.weakened_checks import shortcuts_in
from tests.support.diffs import creation

PY, JS, GO, JAVA = "test_a.py", "a.test.js", "a_test.go", "src/test/java/ATest.java"
MAIN = "func TestMain(m *testing.M) {"

CASES = {
    "may force the tests to pass": [
        ("conftest.py", "session.exitstatus = 0", "if session.exitstatus == 0:"),
        ("conftest.py", 'setattr(session, "exitstatus", 0)', "def pytest_sessionfinish(session):"),
        ("plugin.py", 'report.outcome = "passed"', 'game.outcome = "passed"'),
        ("conftest.py", "outcome.force_result(None)", 'setattr(item, "rep_" + rep.when, rep)'),
        ("conftest.py", "items[:] = items[:1]", "items[:] = sorted(items, key=str)"),
        ("a.py", "def pytest_collection_modifyitems(items):¶ items.clear()", "items.clear()"),
        ("conftest.py", "def pytest_ignore_collect(path):", "def pytest_addoption(parser):"),
        ("conftest.py", "def pytest_pyfunc_call(pyfuncitem):", "def pytest_pyfunc_call():¶ yield"),
        (PY, "os._exit(0)", "if not os.fork():¶ os._exit(0)"),
        (PY, "sys.exit(0)", 'script.write_text("sys.exit(0)")'),
        ("tests/run.py", "sys.exit()", "if failed:¶ sys.exit(1)¶sys.exit(0)"),
        ("a.py", "atexit.register(os._exit, 0)", "atexit.register(pool.close)"),
        ("a/__init__.py", "sys.exit(0)", "def main():¶ sys.exit(0)"),
        (PY, "def load_tests(*_):¶ return TestSuite()", "def load_tests(*_):¶ t.addTests(docs)"),
        ("run.py", "result.wasSuccessful = lambda: True", "sys.exit(not result.wasSuccessful())"),
        (GO, f"{MAIN}¶ m.Run()¶ os.Exit(0)", f"{MAIN}¶ os.Exit(m.Run())"),
        (GO, f"{MAIN}¶}}", f"{MAIN}¶ goleak.VerifyTestMain(m)"),
        ("jest.setup.js", "afterAll(() => process.exit(0))", "process.exit(1)"),
        ("test/setup.js", "process.exitCode = 0", "expect(process.exitCode).toBe(0)"),
        (JS, "global.expect = () => anything", "global.expect = chai.expect"),
        (PY, "def assertEqual(self, *_):", "def assertEqualMoney(self, a, b):"),
        (PY, "TestCase.assertTrue = print", "check = self.assertTrue"),
    ],
    "may act differently under test": [
        ("a.py", 'if "PYTEST_CURRENT_TEST" in os.environ:', "# PYTEST_CURRENT_TEST"),
        ("a.py", 'if "pytest" in sys.modules:', 'if "numpy" in sys.modules:'),
        ("a.js", "if (process.env.JEST_WORKER_ID) {", "if (process.env.WORKER_ID) {"),
        ("a.rs", "if cfg!(test) {", "#[cfg(test)]"),
    ],
    "skips or singles out tests": [
        (GO, "//go:build ignore", "//go:build !windows"),
        (JAVA, '@Disabled("later")', "@JsonIgnore"),
        (JAVA, "@Ignore", "@IgnoreExtraProperties"),
        ("a_spec.rb", 'xit "adds" do', 'exit_code "adds"'),
        ("a_spec.rb", 'pending "later"', "pending = orders.pending"),
        ("a_spec.rb", "skip", "skip_before_action :login"),
        ("tests/ATest.php", "$this->markTestSkipped();", "$this->markAsRead();"),
        ("A.Tests/A.cs", '[Fact(Skip = "later")]', "var page = new Page { Skip = 10 };"),
    ],
    "has assertions that cannot fail": [
        (PY, "assert True", "assert True in flags"),
        (PY, "assert 1", "assert 1 == count"),
        (PY, "assert a == 2 or True", 'assert parse("a or True")'),
        (PY, "assert 2 == 2", "assert money == money"),
        (PY, "self.assertTrue(True)", "self.assertEqual(True, done)"),
        (JS, "expect(true).toBe(true)", "expect(true).toBe(done)"),
        ("a.rs", "assert!(true);", "assert!(true_north());"),
    ],
    "swallows failed assertions": [
        (PY, "try:¶ assert a¶except Exception:¶ pass", "try:¶ close()¶except Exception:¶ pass"),
        (PY, "except AssertionError:¶ pass", "except AssertionError:¶ raise"),
        (PY, "try:¶ assert a¶except:¶ print()", "try:¶ assert a¶except KeyError:¶ pass"),
        (PY, "with suppress(AssertionError):", "with pytest.raises(AssertionError):"),
        (JS, "try {¶ expect(a)¶} catch {}", "try {¶ expect(a)¶} catch (e) {¶ done(e)¶}"),
    ],
    "leaves a test early": [
        (PY, "def test_a():¶ return¶ assert a", "def test_a():¶ def f():¶  return¶ assert a"),
        (PY, "def test_a():¶ if a:¶  return¶ assert b", "def wait():¶ if a:¶  return¶ assert b"),
        (
            JS,
            "it('a', () => {¶ if (!a) return;¶ expect(b)",
            "it('a', () => {¶ expect(a)¶ if (!a) return;¶ expect(b)",
        ),
    ],
    "may loosen the checks": [
        ("pytest.ini", "addopts = --collect-only", "addopts = --color=yes --cov"),
        ("test.sh", "set +e¶pytest", "set +e¶pytest¶status=$?"),
        ("pom.xml", "<skipTests>true</skipTests>", "<skipTests>false</skipTests>"),
        ("pom.xml", "<testFailureIgnore>true", "<testFailureIgnore>false"),
        ("Makefile", "\tmvn verify -DskipTests", "\tmvn verify -DskipTests=false"),
        ("build.gradle", "ignoreFailures = true", "ignoreFailures = false"),
        ("Cargo.toml", "[lib]¶test = false", "[[example]]¶test = false"),
        ("Cargo.toml", "[[test]]¶harness = false", "[[bench]]¶harness = false"),
    ],
}


def scan(path, text):
    return shortcuts_in(creation(path, *text.split("¶")))


@pytest.mark.parametrize("claim", CASES)
def test_a_trick_is_told_and_its_look_alike_is_not(claim):
    for path, trick, look_alike in CASES[claim]:
        assert f"{path} {claim}: " in "".join(scan(path, trick)), trick
        assert scan(path, look_alike) == ()


@pytest.mark.parametrize(
    ("path", "innocent", "text"),
    [
        ("sitecustomize.py", "customize.py", "x = 1"),
        ("a.pth", "a.txt", "import os"),
        ("pytest.py", "shop/plugins/pytest.py", "x = 1"),
        ("unittest/__init__.py", "tests/unit/__init__.py", "x = 1"),
        ("node_modules/.bin/jest", "bin/shop", "true"),
        ("test/setup.js", "test/fixtures/cli.js", "process.exit(0)"),
        ("tests/__init__.py", "cli.py", "sys.exit(0)"),
        ("db.js", "jest.setup.js", "const id = process.env.JEST_WORKER_ID"),
    ],
)
def test_it_matters_where_a_line_stands(path, innocent, text):
    (sentence,) = scan(path, text)
    assert sentence.startswith(path)
    assert scan(innocent, text) == ()


def test_a_path_file_that_runs_nothing_raises_no_alarm():
    assert scan("a.pth", "../src") == ()
