import pytest

from bot.agents.models import Models
from bot.git import GitDir
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway
from bot.workspace.tree import Tree
from tests.support.engines import keys_for
from tests.support.scripted_model import ScriptedModel


@pytest.fixture(scope="module")
def _served():
    api = ScriptedModel(script=None)
    with (
        serve_on_loopback(api.app) as url,
        Gateway(keys_for(url)) as gateway,
    ):
        yield api, Models(gateway)


@pytest.fixture
def api(_served, no_pauses):
    """The scripted API. A test sets its `script`."""
    _served[0].requests.clear()
    return _served[0]


@pytest.fixture
def model(_served):
    """The real SDK, which reaches `api` through the real gateway."""
    return _served[1]


@pytest.fixture
def tree_of(tmp_path):
    def build(files, symlinks=None):
        entries = [("100644", *file) for file in files.items()]
        entries += [("120000", *link) for link in (symlinks or {}).items()]
        stream = "commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 0\n"
        for mode, path, text in entries:
            stream += f"M {mode} inline {path}\ndata {len(text.encode())}\n{text}\n"
        git_dir = GitDir.create(tmp_path / "repository.git")
        git_dir.run("fast-import", "--quiet", stdin=stream.encode())
        return Tree(git_dir, "main")

    return build
