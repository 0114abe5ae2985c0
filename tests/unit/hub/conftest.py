import pytest

from tests.support.hub import open_site


@pytest.fixture(scope="module")
def first_site(tmp_path_factory):
    with open_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def site(first_site):
    return first_site.another()


@pytest.fixture
def me(site):
    return site.maintainer
