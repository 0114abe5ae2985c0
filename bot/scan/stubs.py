"""New code that only says that it is not written yet."""

import re
from collections.abc import Iterator

from bot.scan.diffs import FileDiff
from bot.scan.test_files import role_of

_STUB = re.compile(
    r"""\braise\ NotImplementedError\b | \b(?:todo|unimplemented)!\(
    | \b(?:raise|throw|panic|return)\b.*["'`](?:[^"'`]*\ )?
      (?i:not\ (?:yet\ )?implemented|unimplemented)\b
    | \b(?:Error|panic!?)\(["'`]TODO\b""",
    re.VERBOSE,
)
_ABSTRACT = re.compile(r"@(?:abc\.)?abstract")
_OPENS_FUNCTION = re.compile(r"\s*(?:async )?def ")


def stubs(file: FileDiff) -> Iterator[str]:
    if role_of(file.path).goes_with_tests:
        return  # a fake need not do everything
    new = set(file.gained(_STUB))
    decorated = abstract = False
    for line in file.signed("+ "):
        if _ABSTRACT.search(line):
            decorated = True
        if _OPENS_FUNCTION.match(line):
            abstract = decorated
            decorated = False
        if line.strip() in new and not abstract:
            yield line
