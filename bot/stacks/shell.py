"""Just enough of the shell to read the commands of a script, and to write some."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

MAX_LINE = 2_000
UNKNOWN = "$unknown"  # stands for a word whose value only running the script would give

_ASSIGNMENT = re.compile(r"^(?:export +)?(\w+) *[:?]?= *(.*)$", re.MULTILINE)
_VARIABLE = re.compile(r"\$[({]?(\w+)[)}]?")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    folder: str = ""

    @property
    def line(self) -> str:
        return " ".join(self.words)


def commands_in(script: str, folder: str = "") -> Iterator[Command]:
    """The simple commands of a script, each with the folder that it runs in."""
    script = re.sub(r"\$\{\{[^{}]*\}\}", UNKNOWN, script.replace("\\\n", " "))
    for line in script.splitlines():
        before, subshell = folder, re.fullmatch(r"\s*\((.*)\)\s*", line)
        for words in _split(subshell[1] if subshell else line):
            if words[0] == "cd" and len(words) == 2:
                folder = posixpath.join(folder, words[1])
            else:
                yield Command(words, posixpath.normpath(f"/{folder}").lstrip("/"))
        if subshell:
            folder = before


def with_variables(script: str) -> str:
    """A shell script or Makefile in which each variable has the first value that it is given."""
    values = {name: value.strip("\"'") for name, value in reversed(_ASSIGNMENT.findall(script))}
    return _VARIABLE.sub(lambda use: values.get(use[1], UNKNOWN)[:MAX_LINE], script)


def joined(words: Iterable[str]) -> str:
    """Unlike `shlex.join`, it leaves a glob for the shell to expand."""
    return " ".join(
        word if re.fullmatch(r"[\w@%+=:,./*-]+", word) else shlex.quote(word) for word in words
    )


def inside(folder: str, command: str) -> str:
    if not folder:
        return command
    place = shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
    return f"cd {place} && ({command})" if " || " in command else f"cd {place} && {command}"


def _split(line: str) -> list[tuple[str, ...]]:
    if len(line) > MAX_LINE:
        return []
    lexer = shlex.shlex(re.sub(r"\s\d?>>?\s*\S+", "", line), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in (";", "&&", "||", "|", "&"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # a quote that goes on in the next line
        return []
    return [tuple(words) for words in commands if words]
