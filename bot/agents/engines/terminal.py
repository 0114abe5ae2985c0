"""A program's output without what was meant for a terminal."""

import re

_ESCAPE = re.compile(
    r"""
      \x1b\[ [0-?]* [ -/]* [@-~]                    # colours and cursor moves
    | \x1b[]PX^_] [^\x07\x1b\n]* (?:\x07|\x1b\\)?   # titles and links
    | \x1b [ -/]* [0-~]                             # any other sequence
    | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]         # control characters but tab, CR and LF
    """,
    re.VERBOSE,
)


def plain_text(output: str) -> str:
    """Remove escapes, and keep only the last state of a redrawn line such as a progress bar."""
    lines = _ESCAPE.sub("", output).split("\n")
    return "\n".join(line.rstrip().rpartition("\r")[2] for line in lines)
