"""The config counts however an editor saved it."""

import pytest

from bot.config import CONFIG_PATH
from tests.stories.scripted import stories


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le"])
def test_a_config_saved_on_windows_is_read_from_github(factory, encoding):
    # Both are valid UTF-8 as well, so they can be pushed as text.
    factory.push({CONFIG_PATH: "Sandbox: host\r\nMax-Bounce: 2\r\n".encode(encoding).decode()})

    goal = factory.label_goal(stories("a"))

    assert "line 2: Max-Bounce: Unknown key. Did you mean" in goal.comments[-1]
