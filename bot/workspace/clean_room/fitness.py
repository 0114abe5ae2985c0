"""Whether Claude Code can work in an image, found out before any agent is paid."""

from collections.abc import Mapping
from typing import Any

from bot.config import CONFIG_PATH
from bot.errors import NotSetUp
from bot.workspace.clean_room.box import Box

# Without bash it would start, and then fail at each command that the model asks for.
PROBE = """
if ldd /bin/sh 2>&1 | grep -q musl; then echo glibc
elif ! command -v bash > /dev/null; then echo bash
fi
"""
_PROBE_SECONDS = 60
_LABEL = "app-factory.lacks"
_ADVICE = {
    "glibc": "It has musl, as Alpine does. Set `image` to one that is based on Debian, say,",
    "bash": "Add `bash` to `packages`, or set another `image`,",
}


def fitness_label(box: Box) -> dict[str, str]:
    """What the box lacks, as a label for the image made of it, so that no room has to probe."""
    ran = box.run(["/bin/sh", "-c", PROBE], user="0:0", folder="/", seconds=_PROBE_SECONDS, env={})
    return {_LABEL: ran.output.strip()}


def require_fit_for_claude_code(image: Mapping[str, Any], name: str) -> None:
    lacking = (image["Config"].get("Labels") or {}).get(_LABEL)
    if lacking in _ADVICE:
        raise NotSetUp(
            f"Claude Code needs {lacking}, which the image `{name}` lacks. "
            f"{_ADVICE[lacking]} in {CONFIG_PATH}."
        )
