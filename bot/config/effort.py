"""How hard a model thinks, and which models can be told."""

import re
from typing import Literal

Effort = Literal["low", "medium", "high", "xhigh", "max"]

# Any other model would answer 400, or is unknown to us and might.
_SUPPORTS_EFFORT = re.compile(
    r"""
      claude-(opus-4[-.][5-9] | sonnet-4[-.][6-9] | [a-z]+-([5-9]|\d\d) | mythos)
    | ^(opus|sonnet|fable)  # Claude Code's names for its newest models
    | ^(ft:)?(gpt-([5-9]|\d\d(?!-turbo)) | o[1-9] | codex-)
      (?!.*(chat|search)) (?!(?<=o1)-(mini|preview))
    """,
    re.VERBOSE,
)


def supports_effort(model_name: str) -> bool:
    return _SUPPORTS_EFFORT.search(model_name) is not None
