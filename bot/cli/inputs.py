"""From the command line to a brief."""

import codecs
import re
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bot.config import MAX_STORIES
from bot.core.model.brief import Brief, Document
from bot.errors import BadInput
from bot.plain_text import printable
from bot.plans.files import MAX_PLAN_BYTES, read_plan
from bot.workspace.tree import is_secret

MAX_CONTEXT_BYTES = 200_000
TITLE_WIDTH = 80


def print_note(note: str) -> None:
    print(printable(note), file=sys.stderr)


def brief_from(
    goal: str | None,
    prd: Path | None,
    *,
    context: Sequence[Path] = (),
    max_stories: int | None = None,
    tag: str | None = None,
    tell: Callable[[str], None] = print_note,
) -> Brief:
    if goal is not None and prd is not None:
        raise BadInput("Give either --goal or --prd, not both.")
    if max_stories is not None and not 1 <= max_stories <= MAX_STORIES:
        raise BadInput(f"--max-stories must be from 1 to {MAX_STORIES}.")
    documents = tuple(document for path in context for document in _documents(path))
    if prd is not None:
        plan = read_plan(_content(prd, MAX_PLAN_BYTES), str(prd), tag, tell)
        return Brief(title=plan.title, plan=plan)
    if tag is not None:
        raise BadInput("--tag chooses a part of a plan file, so it needs --prd.")
    # Bytes of an argument that are not UTF-8 arrive as surrogates, which cannot be stored.
    text = (goal or "").encode(errors="replace").decode().strip()
    if not text:
        raise BadInput('Say what to build, with --goal "TEXT" or --prd FILE.')
    return Brief(title=title_of(text), text=text, context=documents, max_stories=max_stories)


def title_of(goal: str) -> str:
    first, *rest = textwrap.wrap(goal.splitlines()[0], TITLE_WIDTH)
    return f"{first}…" if rest else first


def _documents(path: Path) -> Iterator[Document]:
    if re.fullmatch(r"#\d+", str(path)) and not path.exists():
        raise BadInput(f"A local run has no issue {path}. Save its text in a file, and name that.")
    if not path.is_dir():
        yield _document(path)
        return
    room = MAX_CONTEXT_BYTES
    for file in sorted(path.rglob("*")):
        name = file.relative_to(path).as_posix()
        hidden = any(part.startswith(".") for part in name.split("/")) or is_secret(name)
        if file.is_file() and not file.is_symlink() and not hidden:
            with suppress(BadInput):  # not text
                document = Document(name=f"{path.name}/{name}", text=_document(file).text)
                room -= len(document.text)
                yield document
        if room < 0:
            raise BadInput(
                f"{path} holds over {MAX_CONTEXT_BYTES:,} bytes of text. Name less of it."
            )


def _document(path: Path) -> Document:
    content = _content(path, MAX_CONTEXT_BYTES)
    utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if utf_16 else "utf-8-sig", errors="replace")
    if "\0" in text:
        raise BadInput(f"{path} is not a text file, so it cannot be --context.")
    return Document(name=path.name, text=text)


def _content(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > limit:
        raise BadInput(f"{path} is over the limit of {limit:,} bytes.")
    return content
