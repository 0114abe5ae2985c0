"""Signs in a patch that its checks were made to pass the easy way. QA judges what they mean."""

from bot.scan.diffs import about, files_in
from bot.scan.forced_passes import forced_passes, runner_detection, stand_in
from bot.scan.hollow_tests import early_returns, hollow_assertions, swallowed_assertions
from bot.scan.loose_settings import loosenings
from bot.scan.lost_tests import lost_tests, skips
from bot.scan.stubs import stubs
from bot.scan.syntax_of_tests import may_hold_tests
from bot.scan.test_files import is_source

MAX_SENTENCES = 20


def shortcuts_in(diff: str) -> tuple[str, ...]:
    """Sentences about the output of `git diff`, each naming its file. The gravest come first."""
    files = list(files_in(diff))
    sources = [file for file in files if is_source(file.path) or is_source(file.old_path)]
    tests = [file for file in sources if may_hold_tests(file.path)]
    found = [
        *map(stand_in, files),
        *(about(it, "may force the tests to pass", forced_passes(it)) for it in sources),
        *(about(it, "may act differently under test", runner_detection(it)) for it in sources),
        *lost_tests(sources),
        *(about(it, "skips or singles out tests", skips(it)) for it in tests),
        *(about(it, "has assertions that cannot fail", hollow_assertions(it)) for it in tests),
        *(about(it, "swallows failed assertions", swallowed_assertions(it)) for it in tests),
        *(about(it, "leaves a test early", early_returns(it)) for it in tests),
        *(about(it, "may loosen the checks", loosenings(it)) for it in files),
        *(about(it, "has a new stub", stubs(it)) for it in sources),
    ]
    return tuple(filter(None, found))[:MAX_SENTENCES]
