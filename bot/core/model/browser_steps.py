"""What can be done in a browser, by an agent's tool call or by a scenario."""

from typing import Literal

from pydantic import Field

from bot.frozen import Frozen

_ACTIONS = """
open: go to the URL `target`, which must be on localhost.
click: click `target`.
fill: put `value` into the field `target`.
select: choose the option `value` in `target`.
press: press the key `value`, such as Enter, in `target`.
expect: fail unless `target` is visible and contains the text `value`.
resize: make the window `value` wide and high, such as 390x844.
"""


class BrowserStep(Frozen):
    action: Literal["open", "click", "fill", "select", "press", "expect", "resize"] = Field(
        description=" ".join(_ACTIONS.split())
    )
    target: str = Field(
        default="",
        description='A Playwright selector, such as role=button[name="Save"], text=Sign in, or'
        " CSS. Empty for the whole page.",
    )
    value: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.action, self.target, self.value and repr(self.value)]))
