"""The templates in `prompts/`. A value that a template lacks is an error, never a blank."""

import json
import re
from functools import cache, partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

_PACKAGE = Path(__file__).resolve().parent.parent
_FOLDERS = (_PACKAGE / "prompts", _PACKAGE.parent / "prompts")  # in a wheel, in a checkout


def render(name: str, /, **values: object) -> str:
    return template(name).render(values).strip()


def template(name: str) -> Template:
    return _templates().get_template(f"{name}.md")


def _quoted(text: str, tag: str, name: str | None = None) -> str:
    """`{{ text | quoted("goal") }}` sets text off as data, in a tag that the text cannot close."""
    label = "" if name is None else f" name={json.dumps(name, ensure_ascii=False)}"
    inert = re.sub(rf"<(?=/\s*{tag}\b)", r"<\\", text, flags=re.IGNORECASE)
    return f"<{tag}{label}>\n{inert.rstrip()}\n</{tag}>"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_FOLDERS),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quoted"] = _quoted
    templates.filters["json"] = partial(json.dumps, ensure_ascii=False)  # `tojson` escapes for HTML
    return templates
