import pytest

from tests.support.doctor import Patient
from tests.support.hub import open_site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with open_site(tmp_path_factory.mktemp("doctor")) as site:
        yield site


@pytest.fixture
def repo(site):
    return Patient(site.another())
