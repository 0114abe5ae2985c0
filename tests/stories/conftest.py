import pytest

from tests.stories.driver import Driver
from tests.support.hub import open_site


@pytest.fixture
def factory(tmp_path):
    with open_site(tmp_path) as site:
        yield Driver(site)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Not in the fixture, so that it fails the story itself, and only one that has passed."""
    result = yield
    if factory := item.funcargs.get("factory"):
        factory.check_comments()
    return result
