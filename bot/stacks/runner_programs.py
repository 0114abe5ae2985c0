"""The programs that a repository's tests take for granted, because its CI runner has them."""

import re

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder

MAX_TEST_FILES = 100

# Programs that GitHub's runners have and the official images lack, each in a package of its name.
_ON_RUNNERS = ("jq", "less", "rsync", "shellcheck")
_NAMED = re.compile(rf"""["']({"|".join(_ON_RUNNERS)}) -""")
_TEST_FILE = re.compile(r"(^|/)(tests?|testing|spec)/.*\.(py|[cm]?[jt]s|rb|rs)$|_test\.go$")


def programs_of_the_runner(root: Folder, ci: Ci) -> list[str]:
    """The runner's programs for which a test holds a command line, such as `less -R` in quotes."""
    if not ci.jobs:
        return []
    tests = [file for file in root.files if _TEST_FILE.search(file)][:MAX_TEST_FILES]
    return sorted(set(_NAMED.findall(root.text(*tests))))
