import gc
import os

import pytest
import respx

FOREIGN = (
    *("ANTHROPIC_", "CLAUDE", "OPENAI_", "COMPATIBLE_", "AWS_", "GOOGLE_", "CLOUD_ML_", "AZURE_"),
    *("GITHUB_", "GH_", "ACTIONS_", "LANGSMITH_", "OTEL_", "FACTORY_"),
)
# Without credentials, the clouds' libraries would ask the machine's metadata address for some.
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}


# githubkit sends requests with httpx2. The plugin pytest-httpx2 registers this mocker for it.
respx.mocks.DEFAULT_MOCKER = "httpcore2"


def pytest_configure():
    """Collect garbage less often. At Python's default, that takes a tenth of the run."""
    gc.set_threshold(100_000, 20, 100)


def pytest_collection_finish():
    """What has been imported stays, so no collection needs to look through it."""
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def own_environment(tmp_path_factory):
    """No test sees the keys, endpoints or home folder of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith((*FOREIGN, "DOCKER_", "XDG_")):
                patch.delenv(name)
        for name, value in NO_METADATA.items():
            patch.setenv(name, value)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def no_pauses(monkeypatch):
    """A model call that has failed is tried again at once."""
    monkeypatch.setattr("bot.agents.dialogue.PAUSES", (0, 0, 0))
    monkeypatch.setattr("bot.workspace.gateway.model_proxy.RATE_LIMIT_PAUSES", (0, 0))
