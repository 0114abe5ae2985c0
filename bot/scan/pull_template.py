"""Find a repository's pull request template, fill it in, and keep its boxes true."""

import re
from collections.abc import Collection, Iterable, Sequence

from bot.scan.code_spans import in_code

_FOLDERS = (".github/", "", "docs/")  # in the order in which GitHub looks
_NAMES = ("pull_request_template.md", "pull_request_template.txt", "pull_request_template")

_HEADING = re.compile(
    r"^(?: {0,3}#{1,6} +\S.*|\*\*[^*\n]+\*\*:? *|\w.*\n(?:={3,}|-{3,}) *)$", re.MULTILINE
)
_ISSUE = re.compile(r"\b(?:issues?|tickets?|related|linked|references?)\b", re.IGNORECASE)
_TESTING = re.compile(r"\b(?:test(?:s|ed|ing)?|verif\w+|validat\w+)\b", re.IGNORECASE)
_OTHER = re.compile(r"\b(?:types?|kind|breaking|checklist|screenshots?)\b", re.IGNORECASE)
_DESCRIPTION = re.compile(r"\b(?:descri\w+|summary|overview|what|changes?)\b", re.IGNORECASE)
_ISSUE_BLANK = re.compile(
    r"^([-*] +)?(?:fixes|closes|resolves):? *#(?: *[(<\[{].*[)>\]}]|[a-z_]*)\.? *$",
    re.IGNORECASE | re.MULTILINE,
)
_BOX = re.compile(r"^([ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)+)\[[ xX]\](.*)", re.MULTILINE)

# A box is ticked only if it says nothing but a known fact, so each fact lists the words for it.
_FILLERS = "i i've have has the my this all and are is do does with locally change changes code pr"
_PASSING = "pass passes passed passing green run ran new existing unit successfully"
_ADDED = "new unit that prove proves fix effective or feature works for to cover covering"
_RUNS_TESTS = re.compile(
    r"\b(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest)\b|\w +test\b"
)
_RUNS_A_LINTER = re.compile(r"lint\b|\b(?:ruff check|flake8|clippy|rubocop)\b")


def template_among(paths: Iterable[str]) -> str | None:
    by_lower_case = {path.lower(): path for path in paths}
    places = (folder + name for folder in _FOLDERS for name in _NAMES)
    return next((by_lower_case[it] for it in places if it in by_lower_case), None)


def without_comments(markdown: str) -> str:
    """HTML comments are hints to whoever fills it in. One that is never closed hides the rest."""
    openings = {match.end() for match in re.finditer("<!--", markdown)}
    kept, position = [], 0
    for start in sorted(openings - in_code(markdown, openings)):
        if start > position:
            kept.append(markdown[position : start - len("<!--")])
            end = markdown.find("-->", start)
            position = len(markdown) if end < 0 else end + len("-->")
    return re.sub(r"\n\s*\n", "\n\n", "".join(kept) + markdown[position:]).strip()


def filled_in(template: str, summary: str, task: int, checks: Sequence[str]) -> str:
    """`template` with what is known without a model, each under the first heading that asks."""
    text = _ISSUE_BLANK.sub(rf"\1Task #{task}", without_comments(template))
    commands = ", ".join(f"`{it}`" for it in checks if "`" not in it and "\n" not in it)
    answers = {
        _ISSUE: f"Task #{task}",
        _TESTING: commands and f"Before it merges, the factory runs {commands}.",
        _DESCRIPTION: summary,
    }
    headings = [it for it in _HEADING.finditer(text) if not in_code(text, [it.start() + 2])]
    edges = [*(it.start() for it in headings), len(text)]
    parts = [text[: edges[0]]]
    for heading, end in zip(headings, edges[1:], strict=True):
        asks = next(
            (it for it in (_OTHER, _ISSUE, _TESTING, _DESCRIPTION) if it.search(heading[0])), _OTHER
        )
        answer, content = answers.pop(asks, ""), text[heading.end() : end]
        parts += [heading[0], "" if answer in content.splitlines() else answer, content]
    return "\n\n".join(part.strip("\n") for part in parts if part.strip())


def without_ticks(markdown: str) -> str:
    return _BOX.sub(r"\1[ ]\2", markdown)


def with_true_ticks(markdown: str, passed: Collection[str], *, has_new_tests: bool) -> str:
    """Tick only what follows from the commands that have `passed`, and from new tests."""

    def box(match: re.Match[str]) -> str:
        is_whole = not re.match(r"\n[ \t]*[^-*+#\s]", markdown[match.end() :])  # not wrapped
        is_true = is_whole and _is_true(match[2], passed, has_new_tests)
        return f"{match[1]}[{'x' if is_true else ' '}]{match[2]}"

    return _BOX.sub(box, markdown)


def _is_true(label: str, passed: Collection[str], has_new_tests: bool) -> bool:
    commands = re.findall("`([^`]+)`", label)
    words = set(re.findall(r"[\w']+", re.sub("`[^`]+`", "", label).lower())) - {*_FILLERS.split()}
    if not passed or any(it not in passed for it in commands):
        return False
    if words & {"added", "written", "included"} and words & {"test", "tests"}:
        return has_new_tests and words <= {*f"{_ADDED} added written included test tests".split()}
    subjects = {"check", "checks"}
    if any(map(_RUNS_TESTS.search, passed)):
        subjects |= {"test", "tests", "suite"}
    if any(map(_RUNS_A_LINTER.search, passed)):
        subjects |= {"lint", "linter", "linting"}
    says_it_passes = any(word.startswith("pass") or word == "green" for word in words)
    is_about_checks = bool(commands) or (says_it_passes and bool(words & subjects))
    return is_about_checks and words <= subjects | {*_PASSING.split()}
