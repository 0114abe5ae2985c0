"""Tell the trouble that an agent is not to blame for from its own failure."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.config import ModelChoice
from bot.errors import FactoryError, NotSetUp, OutOfBudget, Unavailable
from bot.workspace.gateway import Gateway
from bot.workspace.gateway.api_errors import ApiError, explained


def raise_unless_request_at_fault(
    gateway: Gateway, model: ModelChoice, status: int | None, said: str
) -> None:
    """The gateway has seen the whole error. A program on its user's own login has only words."""
    error = gateway.last_error or explained(ApiError(status, said), "the login", model.name)
    if isinstance(error, NotSetUp | Unavailable):
        raise error


def raise_if_out_of_budget(gateway: Gateway) -> None:
    if gateway.out_of_budget:
        raise OutOfBudget("The goal's budget is used up.")


@contextmanager
def blaming_the_budget(gateway: Gateway) -> Iterator[None]:
    """Raise OutOfBudget in place of an error if the gateway says that the budget is spent.

    The error itself cannot tell, because each client words the gateway's refusal differently.
    """
    try:
        yield
    except FactoryError:
        raise_if_out_of_budget(gateway)
        raise
