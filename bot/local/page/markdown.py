"""The bot's Markdown as HTML in which nothing but its own folds and screenshots is markup."""

import html
import re
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from bot.github.markers import unmarked
from bot.scan.outgoing import incoming

MAX_SCREENSHOT_BYTES = 20_000_000  # on one page

_SCREENSHOT = re.compile(r"/\w[\w-]{0,99}/\w{1,9}\.jpg\Z")
_FOLD = re.compile(r"<details><summary>([^<>]*)</summary>\s*")


def with_code(text: str) -> Markup:
    """Plain text, of which only what is in backticks is set apart."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", html.escape(text)))


class Renderer:
    """It keeps what it has rendered, since a run's page is written again and again."""

    def __init__(self, evidence: Path) -> None:
        self._evidence, self._room = evidence, MAX_SCREENSHOT_BYTES
        self._rendered: dict[str, Markup] = {}
        self._screenshots: dict[str, Markup] = {}
        self._open_folds = 0
        self._parser = MarkdownIt("commonmark", {"breaks": True}).enable("table")
        self._parser.disable(["html_inline", "link", "autolink", "reference"])
        rules: dict[str, Any] = self._parser.renderer.rules  # type: ignore[attr-defined]
        rules.update(
            html_block=self._html,
            image=self._image,
            heading_open=lambda *_: '<p class="heading">',
            heading_close=lambda *_: "</p>",
            table_open=lambda *_: '<div class="scrolls"><table>',
            table_close=lambda *_: "</table></div>",
        )

    def __call__(self, markdown: str) -> Markup:
        if markdown not in self._rendered:
            self._open_folds = 0
            text = self._parser.render(incoming(unmarked(markdown)))
            self._rendered[markdown] = Markup(text + "</details>" * self._open_folds)
        return self._rendered[markdown]

    def screenshot(self, link: str, description: str = "A screenshot") -> Markup:
        """Only from the run's own evidence, which may have been moved since the link was made."""
        if link not in self._screenshots:
            path = self._evidence.joinpath(*PurePath(link).parts[-2:])
            if not (_SCREENSHOT.search(link) and path.is_file()):
                return Markup.escape(f"![{description}]({link})")
            self._room -= path.stat().st_size
            if self._room < 0:
                return Markup.escape(f"{description} is in {path}")
            image = Markup('<img alt="{}" src="data:image/jpeg;base64,{}">')
            self._screenshots[link] = image.format(
                description, b64encode(path.read_bytes()).decode()
            )
        return self._screenshots[link]

    def _image(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        return str(self.screenshot(unquote(str(tokens[index].attrs["src"])), tokens[index].content))

    def _html(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        text, is_at_the_top = tokens[index].content, tokens[index].level == 0
        if is_at_the_top and (fold := _FOLD.fullmatch(text)):
            self._open_folds += 1
            return f"<details><summary>{html.escape(html.unescape(fold[1]))}</summary>"
        if is_at_the_top and self._open_folds and text.strip() == "</details>":
            self._open_folds -= 1
            return "</details>"
        return f'<p class="text">{html.escape(text.strip())}</p>'
