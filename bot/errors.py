"""Errors whose message is written for the user: one line that says what to do."""


class FactoryError(Exception):
    """The factory cannot go on."""


class BadInput(FactoryError):
    """An argument, a plan file or the config is wrong."""


class NotSetUp(BadInput):
    """A key, a program or a permission is missing. Trying again will not help."""


class Unavailable(FactoryError):
    """A service is down or limits our rate. Trying again later may help."""


class MalformedResponse(Unavailable):
    """A model API's response cannot be parsed, or exceeds the size or time limit."""


class OutOfBudget(FactoryError):
    """The goal's budget has nothing left for this job."""
