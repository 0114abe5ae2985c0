"""The config as people write it, or the line and the cause of its first mistake."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from functools import lru_cache

from pydantic import ValidationError
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from bot.config.document import Mistake, line_of, tree_of
from bot.config.model import Config
from bot.config.schema import Schema, forms_of, schema
from bot.errors import BadInput
from bot.frozen import Frozen

CONFIG_PATH = ".github/factory.yml"

_Place = tuple[str | int, ...]
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_SHAPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "`true` or `false`",
    "array": "a list, as in [a, b]",
    "object": "`key: value` lines",
}
_CAUSES = {
    "string_pattern_mismatch": "{input!r} is not a valid name",
    "int_parsing": "Must be a whole number, not {input!r}",
    "float_parsing": "Must be a number such as 1200.50, not {input!r}",
    "bool_parsing": "Must be `true` or `false`, not {input!r}",
    "too_short": "The list must not be empty",
}


def parse_config(content: str | bytes | None) -> Config:
    """The config in `content`. No file, an empty file and an empty key all mean the default."""
    outcome = _outcome(content or "")
    if isinstance(outcome, str):
        raise BadInput(outcome)
    return outcome


class KeyLines(Frozen):
    """Where the config sets one of its keys."""

    key: str
    first: int
    last: int


@lru_cache(maxsize=64)
def key_lines(content: str | bytes | None) -> tuple[KeyLines, ...]:
    """The lines that each key spans, in a config that `parse_config` accepts."""
    tree = tree_of(content or "")
    entries = _entries(tree, Config.model_fields) if isinstance(tree, MappingNode) else {}
    return tuple(
        KeyLines(key=key, first=line, last=max(line, _last_line(value)))
        for key, (line, value) in entries.items()
        if not _is_empty(value)
    )


def _last_line(node: Node) -> int:
    """The end of a block is marked where the next key starts, after any comments."""
    if isinstance(node, SequenceNode) and node.value and not node.flow_style:
        return _last_line(node.value[-1])
    end = node.end_mark
    return int(end.line + 1 if end.column else end.line)


@lru_cache(maxsize=64)
def _outcome(content: str | bytes) -> Config | str:
    """Every pass of the factory reads the config, also a broken one."""
    try:
        return _Reader().config(tree_of(content))
    except Mistake as mistake:
        return f"{CONFIG_PATH}{f', line {mistake.line}' if mistake.line else ''}: {mistake}"


class _Reader:
    """Follows the schema to settle shapes and spellings. The model then judges the values."""

    def __init__(self) -> None:
        self._lines: dict[_Place, int] = {}

    def config(self, tree: Node | None) -> Config:
        if tree is None or _is_empty(tree):
            return Config()
        try:
            return Config.model_validate(self._value(tree, schema(), ()))
        except ValidationError as error:
            raise self._refusal(error) from error

    def _value(self, node: Node, rule: Schema, place: _Place) -> object:
        self._lines.setdefault(place, line_of(node))
        forms = forms_of(rule)
        listing, mapping = (
            next((form for form in forms if form.get("type") == kind), None)
            for kind in ("array", "object")
        )
        if isinstance(node, ScalarNode):
            return self._text(node.value, forms, place)
        if isinstance(node, SequenceNode) and listing:
            return self._items(node.value, listing, place)
        if isinstance(node, MappingNode) and mapping and listing:  # a list with named items
            return self._items([it for _, it in _entries(node, ()).values()], listing, place)
        if isinstance(node, MappingNode) and mapping:
            return self._mapping(node, mapping, place)
        advice = " Put text that holds `: ` in quotes." if isinstance(node, MappingNode) else ""
        raise self._mistake(place, f"Must be {_in_words(forms)}.{advice}")

    def _text(self, text: str, forms: list[Schema], place: _Place) -> str:
        choices = [choice for form in forms for choice in _choices(form)]
        if choice := _spelling(text, choices):
            return choice
        for form in forms:
            if form.get("type") in ("array", "object", "null") or _choices(form):
                continue
            # Beside choices, a pattern says which other words are meant as they stand.
            if not choices or re.search(form.get("pattern", ""), text):
                return text
        cause = f"Must be {_in_words(forms)}, not {text[:60]!r}.{_suggestion(text, choices)}"
        raise self._mistake(place, cause)

    def _items(self, nodes: list[Node], form: Schema, place: _Place) -> list[object]:
        # A program's argument may be "", but an empty check would pass for a real one.
        items = enumerate(it for it in nodes if place[-1] == "command" or not _is_empty(it))
        return [self._value(node, form["items"], (*place, index)) for index, node in items]

    def _mapping(self, node: MappingNode, form: Schema, place: _Place) -> dict[str, object]:
        known, values = form.get("properties", {}), dict[str, object]()
        for key, (line, value) in _entries(node, known).items():
            self._lines[inner := (*place, key)] = line
            if known and key not in known:
                raise self._mistake(inner, f"Unknown key.{_suggestion(key, known)}")
            if variables := form.get("patternProperties"):  # an empty variable is still set
                [rule] = variables.values()
                values[key] = "" if value.tag == _NULL else self._value(value, rule, inner)
            elif not _is_empty(value):
                rule = known.get(key) or form["additionalProperties"]
                values[key] = self._value(value, rule, inner)
        return values

    def _refusal(self, error: ValidationError) -> Mistake:
        # Choices are settled by now, so a union's complaint about them is beside the point.
        problem = min(error.errors(), key=lambda it: it["type"] == "literal_error")
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "misfit":
            return Mistake(self._lines[(problem["ctx"]["key"],)], f"{cause}.")
        place: _Place = ()
        for part in problem["loc"]:  # which also names the members of unions
            if (*place, part) in self._lines:
                place = (*place, part)
        if problem["type"] == "missing":
            cause = f"The key `{problem['loc'][-1]}` is missing"
        elif wording := _CAUSES.get(problem["type"]):
            cause = wording.format(input=str(problem["input"])[:60])
        return self._mistake(place, f"{cause}.")

    def _mistake(self, place: _Place, cause: str) -> Mistake:
        name = ".".join(part for part in place if isinstance(part, str))
        return Mistake(self._lines[place], f"{name}: {cause}" if name else cause)


def _entries(node: MappingNode, known: Collection[str]) -> dict[str, tuple[int, Node]]:
    """Each key's line and value. A mapping's own keys win over those that `<<` brings in."""
    own: dict[str, tuple[int, Node]] = {}
    merged: dict[str, tuple[int, Node]] = {}
    for key, value in node.value:
        line = line_of(key)
        if not isinstance(key, ScalarNode):
            raise Mistake(line, "A key must be a word. Put text that starts with `{` in quotes.")
        if key.tag == _MERGE:
            for source in value.value if isinstance(value, SequenceNode) else [value]:
                if not isinstance(source, MappingNode):
                    raise Mistake(line, "`<<` takes `key: value` lines.")
                merged = _entries(source, known) | merged
        elif (name := _spelling(key.value, known) or key.value) in own:
            raise Mistake(line, f"`{name}` is given twice, first on line {own[name][0]}.")
        else:
            own[name] = line, value
    return merged | own


def _is_empty(node: Node) -> bool:
    return isinstance(node, ScalarNode) and (node.tag == _NULL or not node.value.strip())


def _choices(form: Schema) -> list[str]:
    return [form["const"]] if "const" in form else form.get("enum", [])


def _in_words(forms: list[Schema]) -> str:
    choices = [f"`{choice}`" for form in forms for choice in _choices(form)]
    kinds = [form["type"] for form in forms if not (choices and form["type"] == "string")]
    shapes = (_SHAPES.get(kind) if isinstance(kind, str) else "text" for kind in kinds)
    *others, last = dict.fromkeys([*choices, *filter(None, shapes)])
    return f"{', '.join(others)} or {last}" if others else last


def _plain(word: str) -> str:
    """`max_stories`, `Max-Stories` and `maxStories` are one word."""
    return re.sub(r"[\s_-]", "", word).lower()


def _spelling(word: str, known: Collection[str]) -> str | None:
    return next((it for it in known if _plain(it) == _plain(word)), None)


def _suggestion(word: str, known: Collection[str]) -> str:
    close = get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""
