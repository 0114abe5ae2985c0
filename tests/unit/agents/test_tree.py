import pytest

from bot.agents.survey import survey
from bot.errors import BadInput
from bot.workspace.tree import MAX_CHARACTERS


def test_files_can_be_listed_searched_and_read(tree_of):
    tree = tree_of({"src/a: é.py": "one\n-two\n", "src2/b.py": "-two\n"})

    assert tree.list() == "src/a: é.py\nsrc2/b.py"
    assert tree.list("./src/") == "src/a: é.py"
    assert tree.search("-tw(o|x)") == "src/a: é.py:2:-two\nsrc2/b.py:1:-two"
    assert tree.search("two", "src2/b.py") == "src2/b.py:1:-two"
    assert tree.search("three") == "No matches."
    assert tree.read("src/a: é.py", first_line=2) == "2\t-two"


def test_secret_files_symlinks_and_binaries_give_nothing_away(tree_of, tmp_path):
    (tmp_path / "outside").write_text("hidden")
    files = {".env": "hidden", "a/.env.local": "hidden", "tls.pem": "hidden", "a.png": "\0hidden"}
    tree = tree_of(files | {".env.example": "KEY="}, symlinks={"link": str(tmp_path / "outside")})

    assert tree.search("hidden|outside") == "No matches."
    assert tree.paths == (".env.example", "a.png")
    for path in (*files, "link", "../outside", str(tmp_path / "outside")):
        with pytest.raises(BadInput):
            tree.read(path)


def test_a_long_file_is_cut_and_says_how_to_go_on(tree_of):
    text = tree_of({"long.txt": "x" * 100_000 + "\nline" * 50_000}).read("long.txt")

    assert len(text) < MAX_CHARACTERS + 100
    assert "\n2\tline\n" in text
    assert text.endswith("Read on from the next line.]")


def test_the_survey_of_a_large_repository_is_small_and_shows_every_top_folder(tree_of):
    files = {f"apps/app{number}/package.json": "{}" for number in range(2_000)}
    found = survey(tree_of(files | {"AGENTS.md": "Rule.\n" * 50_000, "tests/test_a.py": "pass"}))

    assert found.layout == "AGENTS.md\napps/ (2,000 files)\ntests/ (1 file)"
    assert [found.files[0].name, found.files[-1].name] == ["AGENTS.md", "tests/test_a.py"]
    assert sum(len(file.text) for file in found.files) < 20_000
