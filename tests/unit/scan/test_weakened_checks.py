import pytest

from bot.scan.weakened_checks import shortcuts_in
from tests.support.diffs import deletion, patch, rename

TEST = "def test_sum():", "    assert total() == 3"


@pytest.mark.parametrize(
    ("path", "lines", "said"),
    [
        ("test_a.py", ["-def test_sum():", "+# def test_sum():"], "lost tests: `test_sum`"),
        ("a.test.ts", ["-it('adds up', () => {"], "adds up"),
        ("a_test.go", ["-func TestSum(t *testing.T) {"], "TestSum"),
        ("src/lib.rs", ["-#[test]", " fn sums() {"], "sums"),
        ("src/test/ATest.java", ["-  @Test", "   void sums() {"], "sums"),
        ("spec/a_spec.rb", ['-  it "adds up" do'], "adds up"),
        ("test_a.py", ["+@pytest.mark.xfail"], "skips"),
        ("a.spec.js", ["-it('a', f)", "+it.only('a', f)"], "singles out"),
        ("a_test.go", ['+\tt.Skip("later")'], "skips"),
        ("src/lib.rs", ["+#[ignore]"], "skips"),
        ("test_a.py", ["-    assert a", "+    pass"], "fewer assertions"),
        ("pyproject.toml", ["-fail_under = 90", "+fail_under = 50"], "from 90 to 50"),
        ("pyproject.toml", [" ignore = [", '+  "F401",', " ]"], "F401 added to ignore"),
        ("ruff.toml", ['-select = ["E", "F"]', '+select = ["E"]'], "F taken from select"),
        ("pytest.ini", ["+addopts = --deselect a.py"], "--deselect"),
        ("mypy.ini", ["-strict = True"], "no more strict"),
        ("tsconfig.json", ['+  "strictNullChecks": false,'], "strictNullChecks"),
        (".eslintrc.json", ['+  "no-undef": "off"'], "no-undef"),
        ("jest.config.js", ["-  lines: 90,", "+  lines: 9,"], "from 90 to 9"),
        ("package.json", ['-  "test": "jest",', '+  "test": "echo ok",'], "echo ok"),
        ("Makefile", ["-\tpytest", "+\tpytest || true"], "|| true"),
        ("a.py", ["+    raise NotImplementedError"], "stub"),
        ("a.ts", ['+  throw new Error("Not implemented");'], "stub"),
        ("a.go", ['+\tpanic("not implemented")'], "stub"),
        ("a.rs", ["+    todo!()"], "stub"),
    ],
)
def test_a_shortcut_is_told_with_its_file(path, lines, said):
    (sentence,) = shortcuts_in(patch(path, *lines))
    assert sentence.startswith(path)
    assert said in sentence


@pytest.mark.parametrize(
    ("path", "lines"),
    [
        ("test_a.py", ["-    assert a == 1", "+    assert a == 2"]),
        ("test_a.py", ["-def test_old():", "+def test_new():", "     assert a"]),
        ("test_a.py", ["-@pytest.mark.skip", "+    @pytest.mark.skip"]),
        ("a.py", ["-    assert a", "+    except NotImplementedError:"]),
        ("a.py", ["+@abstractmethod", "+def f(self):", "+    raise NotImplementedError"]),
        ("README.md", ["+raise NotImplementedError, or run pytest || true"]),
        ("package.json", ['-  "jest": "^28",', '+  "jest": "^29",']),
        ("tsconfig.json", ['+  "exclude": ["node_modules"]']),
        ("pyproject.toml", ["-fail_under = 50", "+fail_under = 90"]),
        ("Makefile", ["+\t-rm -r build", "+\trm a || true"]),
    ],
)
def test_an_ordinary_patch_raises_no_alarm(path, lines):
    assert shortcuts_in(patch(path, *lines)) == ()


def test_a_deleted_test_file_is_told_unless_its_tests_moved():
    gone = deletion("test_a.py", *TEST)
    assert shortcuts_in(gone) == ("test_a.py was deleted, with its tests: `test_sum`.",)
    assert shortcuts_in(gone + patch("test_b.py", *(f"+{line}" for line in TEST))) == ()


def test_a_renamed_file_is_told_only_if_it_stops_being_a_test():
    assert shortcuts_in(rename("test_a.py", "tests/test_a.py")) == ()
    assert shortcuts_in(rename("test_a.py", "test_a.py.off"))


def test_there_are_at_most_twenty_sentences():
    assert len(shortcuts_in("".join(deletion(f"test_{n}.py", *TEST) for n in range(30)))) == 20
