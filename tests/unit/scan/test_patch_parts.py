import pytest

from bot.scan.diffs import files_in
from bot.scan.patch_parts import parts_of
from tests.support.diffs import creation, deletion, patch, rename

CODE = patch("a.py", "+x = 1")
TEST = creation("test_a.py", "def test_a():", "    assert x")


def parts(*patches):
    return parts_of(list(files_in("".join(patches))))


def test_docs_tests_deletions_and_renames_change_no_code():
    assert not parts(TEST, patch("README.md", "+a"), deletion("b.py", "x")).changes_code
    assert not parts(rename("a.py", "b.py")).changes_code
    assert parts(rename("tests/helpers.py", "b.py")).changes_code
    assert parts("diff --git a/run b/run\nold mode 100644\nnew mode 100755\n").changes_code


@pytest.mark.parametrize(
    ("other", "counts"),
    [
        (TEST, True),
        (patch("test_a.py", "-@pytest.mark.xfail", " def test_a():"), True),
        (patch("tests/a.golden", "-gone"), True),
        (patch("tests/checks.py", "+def test_a():"), True),
        (patch("conftest.py", "+x = 1"), False),
        (creation("tests/fixtures/a.json", "{}"), False),
        (deletion("test_a.py", "def test_a():"), False),
        (patch("test_a.py", "-def test_a():", "-    assert x"), False),
        (patch("test_a.py", "+# a remark"), False),
        (rename("test_a.py", "test_b.py"), False),
    ],
    ids=range(10),
)
def test_only_a_new_or_changed_test_or_expected_output_counts(other, counts):
    found = parts(CODE, other)
    assert bool(found.tests) is counts
    assert found.with_the_tests


@pytest.mark.parametrize(
    ("path", "test", "look_alike"),
    [
        ("src/lib.rs", "#[cfg(test)]", "#[cfg(not(test))]"),
        ("src/lib.rs", "/// assert_eq!(a(), 1);", "debug_assert_eq!(a, 1);"),
        ("a.py", "    >>> total()", 'prompt = ">>> "'),
        ("a.py", "def test_total():", "def test_connection(url):"),
        ("a.ts", "if (import.meta.vitest) {", "if (pattern.test('a')) {"),
        ("a.zig", 'test "adds" {', "const latest = 1;"),
        ("a.d", "unittest {", "int unittests;"),
        ("lib/a.ex", "  iex> A.sum()", "test = 1"),
    ],
)
def test_a_test_in_a_code_file_is_found(path, test, look_alike):
    assert parts(patch(path, f"+{test}")).mixed == (path,)
    assert parts(patch(path, f" {test}", f"+{look_alike}")).mixed == ()


def test_a_build_file_that_names_a_new_test_is_mixed():
    test = creation("tests/cart.c", "int main() {}")
    assert parts(test, patch("CMakeLists.txt", "+add_test(cart)")).mixed == ("CMakeLists.txt",)
    assert parts(test, patch("CMakeLists.txt", "+add_library(shop)")).mixed == ()


def test_a_test_may_stand_where_the_base_has_code():
    assert parts(CODE, deletion("shop", "x"), creation("shop/test_a.py", "x")).clashes
    assert not parts(CODE, deletion("shop/a.py", "x"), creation("shop/test_a.py", "x")).clashes
