"""Text of a page, made fit to show."""

from bot.plain_text import printable
from bot.scan.secrets import redacted

_MARGIN = 20_000  # characters past the cut, so that a secret that crosses it is still recognised


def shortened(text: str, limit: int) -> str:
    text = text[: limit + _MARGIN].encode(errors="replace").decode()
    text = redacted(printable(text))
    return text if len(text) <= limit else f"{text[:limit]} […]"


def one_line(text: str, limit: int = 300) -> str:
    return " ".join(shortened(text, limit).split())
