import pytest

from bot.scan.pull_template import filled_in, template_among, with_true_ticks, without_comments


def test_the_template_is_the_one_that_github_would_use():
    paths = ["docs/pull_request_template.md", ".github/PULL_REQUEST_TEMPLATE.md", "src/a.py"]
    assert template_among(paths) == paths[1]
    assert template_among([".github/PULL_REQUEST_TEMPLATE/bug.md"]) is None


def test_comments_go_but_not_from_code():
    assert without_comments("a <!-- x\ny --> `<!-- b -->` <!-- open") == "a  `<!-- b -->`"


def test_each_answer_goes_under_the_first_heading_that_asks_for_it():
    template = (
        "## Type of change\n- [ ] Bug\n\n**What does it do?**\n<!-- Say. -->\n\nFixes # (issue)\n\n"
        "How was it tested\n---\n```\n# Summary\n```\n## Summary"
    )
    assert filled_in(template, "It pages.", 7, ["make test"]).split("\n\n") == [
        "## Type of change",
        "- [ ] Bug",
        "**What does it do?**",
        "It pages.",
        "Task #7",
        "How was it tested\n---",
        "Before it merges, the factory runs `make test`.",
        "```\n# Summary\n```",
        "## Summary",
    ]


@pytest.mark.parametrize(
    ("label", "is_ticked"),
    [
        ("New and existing unit tests pass locally with my changes", True),
        ("I ran `npm test`", True),
        ("I have added tests that prove my fix is effective or that my feature works", True),
        ("I ran `npm run e2e`", False),
        ("Lint passes", False),
        ("Tests pass on Windows", False),
        ("Tests do not pass", False),
        ("Tests pass\n  on a real device", False),
        ("I added tests and docs", False),
        ("Tests", False),
        ("CI passes", False),
        ("I have signed the CLA", False),
    ],
)
def test_a_box_is_ticked_only_for_a_known_fact(label, is_ticked):
    ticked = with_true_ticks(f"1. [x] {label}", ["npm test"], has_new_tests=True)
    assert ticked == f"1. [{'x' if is_ticked else ' '}] {label}"


def test_checks_that_run_no_tests_prove_none():
    boxes = "- [ ] Tests pass\n- [ ] Added tests"
    assert with_true_ticks(boxes, ["test -e a.txt"], has_new_tests=False) == boxes
