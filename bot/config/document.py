"""YAML as a tree of a safe size, whose values are the text as written: `3.10` is not 3.1."""

import json
import re
from typing import Any

import yaml

MAX_CHARACTERS = 50_000
MAX_LEVELS = 20

_QUOTE_IT = "If it is text, put it in quotes."


class Mistake(Exception):
    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def line_of(written: yaml.Node | yaml.Event) -> int:
    return written.start_mark.line + 1 if written.start_mark else 1


def tree_of(content: str | bytes) -> yaml.Node | None:
    # Bytes that are no text become U+FFFD, as in GitHub's answers. In a comment they do no harm.
    text = (
        content.decode(json.detect_encoding(content), errors="replace")
        if isinstance(content, bytes)
        else content
    )
    if len(text) > MAX_CHARACTERS:
        raise Mistake(None, f"The file is longer than {MAX_CHARACTERS:,} characters.")
    # Text copied from a web page has these, and neither YAML nor a shell takes them for spaces.
    if unseen := re.search(r"^[^#\n]*\xa0", text, re.MULTILINE):
        cause = 'Replace the no-break space with a plain one, or write "\\_" if you mean it.'
        raise Mistake(text.count("\n", 0, unseen.start()) + 1, cause)
    try:
        return _Loader(text).get_single_node()
    except yaml.reader.ReaderError as error:
        line: int | None = text.count("\n", 0, error.position) + 1
        raise Mistake(
            line, f"YAML does not allow the character U+{error.character:04X}."
        ) from error
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, (error.context, error.problem)))
        advice = f" {_QUOTE_IT}" if "alias" in cause or "mapping values" in cause else ""
        if "'\\t'" in cause:
            advice = " Use spaces, not tabs."
        line = error.problem_mark.line + 1 if error.problem_mark else None
        if error.context_mark and (start := error.context_mark.line + 1) != line:
            cause = f"{error.context} from line {start}, {error.problem}"
        raise Mistake(line, f"This is not valid YAML: {cause}.{advice}") from error


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._level = 0
        self._size = 0  # as if each alias were written out
        self._sizes: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        line, text = line_of(event), getattr(event, "value", "")
        if self._level > MAX_LEVELS:
            raise Mistake(line, f"This is nested more than {MAX_LEVELS} levels deep.")
        if "\ufffd" in text:
            raise Mistake(line, "This is not UTF-8 text. Save the file as UTF-8.")
        # YAML would drop the `!` of `! grep TODO`, and so turn the check around.
        if (getattr(event, "tag", None) or "").startswith("!"):
            raise Mistake(line, f"YAML reads a leading `!` as a tag. {_QUOTE_IT}")
        before = self._size
        self._level += 1
        node = super().compose_node(parent, index)
        self._level -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._size += len(text) or 1
            self._sizes[node] = self._size - before
            return node
        self._size += self._sizes.get(node, MAX_CHARACTERS)  # unfinished: it holds itself
        if self._size > MAX_CHARACTERS:
            raise Mistake(line, f"Aliases expand to more than {MAX_CHARACTERS:,} characters.")
        return node
