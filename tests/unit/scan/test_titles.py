import pytest

from bot.scan.titles import are_conventional, conventional


@pytest.mark.parametrize(
    ("title", "offered", "paths", "expected"),
    [
        ("feat(api)!: Drop v1", "fix: other", [], "feat(api)!: Drop v1"),
        ("Fix:  the cache", "", [], "fix: the cache"),
        ("Add paging", "perf(db)!: Page rows.", [], "perf(db): page rows"),
        ("Add paging", "Paging, at last", ["a.py"], "feat: add paging"),
        ("Fix the crash.", "", ["a.py", "tests/test_a.py"], "fix: fix the crash"),
        ("Explain paging", "", ["README.md"], "docs: explain paging"),
        ("Cover paging", "", ["tests/test_a.py", "tests/conftest.py"], "test: cover paging"),
        ("GitHub login", "", [], "feat: GitHub login"),
        ("CSV export", "", [], "feat: CSV export"),
        ("api: paging", "", [], "feat: api: paging"),
        ("...", "", [], "feat: change"),
        ("Add " + "word " * 40, "", [], "feat: add" + " word" * 16),
    ],
)
def test_every_title_gets_the_form(title, offered, paths, expected):
    assert conventional(title, offered, paths) == expected


def test_one_such_subject_is_no_habit():
    assert not are_conventional(["fix: a", "Initial commit"])
    assert not are_conventional(["fix: a", "fix: b", "Add c", "net: add d", "Add e"])
    assert are_conventional(["fix: a", "feat(x): b", "Add c", "Add d", "Initial commit"])
