"""The images that a text shows."""

import re

from bot.scan.code_spans import in_code

_IMAGE = re.compile(
    r"""!\[[^\]]{0,500}\]\(\s*<?([^\s)>]+) | <img\b[^>]{0,1000}?\bsrc\s*=\s*["']?([^\s"'>]+)""",
    re.VERBOSE | re.IGNORECASE,
)


def images_in(markdown: str) -> tuple[str, ...]:
    """Their addresses, in Markdown or in HTML. One in code is no image."""
    found = {
        match.start(match.lastindex or 0): match[1] or match[2]
        for match in _IMAGE.finditer(markdown)
    }
    shown = sorted(found.keys() - in_code(markdown, found))
    return tuple(dict.fromkeys(found[place] for place in shown))
