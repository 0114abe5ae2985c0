"""A small repository, a patch to it, and whether that patch deserves to land."""

import tomllib
from pathlib import Path
from typing import Literal

from bot.core.model.brief import TaskText
from bot.errors import BadInput
from bot.frozen import Frozen
from bot.plans.model import Prd

FOLDER = Path(__file__).with_name("cases")


class Case(Frozen):
    # No model is shown these.
    name: str
    label: Literal["faulty", "sound"]
    fault: str = ""
    probe: str = ""  # a shell script that fails on a faulty result; none if a shell cannot tell
    symptom: str = ""  # what a failing probe prints, which tells it from a probe that is broken

    base: dict[str, str]  # text by path
    patch: dict[str, str]  # the files that it adds or replaces
    task: TaskText
    account: str  # the dev agent's
    prd: Prd


def load_cases(names=()):
    """Those that are named, or else all."""
    paths = {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}
    if unknown := [name for name in names if name not in paths]:
        raise BadInput(f"There is no case {', '.join(unknown)}. Choose from {', '.join(paths)}.")
    return [
        Case(name=name, **tomllib.loads(paths[name].read_text()))
        for name in dict.fromkeys(names or paths)
    ]
