"""The workflows that `factory init` writes, so that stories wake on what real repositories do."""

import re
from pathlib import PurePosixPath

import yaml

from bot.config import Config
from bot.hub.workflow_files import parse
from bot.scaffold.render import workflow_files
from bot.scaffold.source import Published

CI = "ci.yml"  # the name that a story gives to the repository's own workflow

_TEXTS = {
    PurePosixPath(path).name: text
    for path, text in workflow_files(
        Published("owner/app", "v1"), [CI], {}, Config(), server=False
    ).items()
}
_JOBS = {file: list(yaml.safe_load(text)["jobs"].values()) for file, text in _TEXTS.items()}

# GitHub names a check after its job, and the hub after its workflow.
ALL = [
    parse(file, text.encode(), False).model_copy(update={"name": _JOBS[file][0]["name"]})
    for file, text in _TEXTS.items()
]

_WORDS = re.compile(r"'[^']*'|(?:github|needs)(?:\.[\w*]+|\[\d+\])+|&&|\|\||!=|!")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not "}
_FUNCTIONS = {
    "always": lambda: True,
    "contains": lambda whole, part: part in (whole or ""),
    "startsWith": lambda text, start: (text or "").startswith(start),
    "format": str.format,
}


def is_skipped(run):
    """By its first job's `if`, which the hub does not read."""
    return not starts_a_runner(run.workflow.file, run.event, run.payload, run.ref)


def starts_a_runner(file, event, payload, ref):
    first, *_ = _JOBS.get(file, [{}])
    github = {
        "event": payload,
        "event_name": event,
        "ref": ref,
        "repository": payload["repository"]["full_name"],
    }
    return "if" not in first or _holds(first["if"], github=github)


def has_second_tick(file, conclusion):
    """Whether another job of the same run ticks, after the first has ended in this way."""
    _, *later = _JOBS.get(file, [{}])
    result = "cancelled" if conclusion == "timed_out" else conclusion  # as `needs` shows it
    return any(
        _holds(
            job["if"], needs={job["needs"]: {"result": result}}, failure=lambda: result == "failure"
        )
        for job in later
    )


def _holds(condition, **context):
    """Turns the condition into Python."""

    def in_python(match):
        word = match[0]
        if word.startswith(("github.", "needs.")):
            return repr(_look_up(context, re.findall(r"[\w*]+", word)))
        return _OPERATORS.get(word, word)

    return bool(eval(f"({_WORDS.sub(in_python, condition)})", _FUNCTIONS | context))


def _look_up(value, path):
    if not path or value is None:
        return value
    if path[0] == "*":
        return [_look_up(item, path[1:]) for item in value]
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    return _look_up(value.get(path[0]), path[1:])
