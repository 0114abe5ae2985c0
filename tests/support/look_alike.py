"""Small repositories for the rules of `bot.stacks`."""

import json

import yaml

from bot.stacks import Folder, detect

CI = ".github/workflows/ci.yml"


def detected(files):
    """A file is given as text, as bytes, or as the data of a JSON or YAML file."""
    contents = {path: _content(path, it) for path, it in files.items()}
    return detect(Folder.of_repository(contents, contents.__getitem__))


def workflow(*steps, name="test", **job):
    """A step is a command, or a step as GitHub has it."""
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return {"on": "push", "jobs": {name: {"runs-on": "ubuntu-latest", "steps": steps, **job}}}


def package(**scripts):
    return {"scripts": scripts}


def _content(path, given):
    if isinstance(given, bytes):
        return given
    if not isinstance(given, str):
        given = json.dumps(given) if path.endswith(".json") else yaml.safe_dump(given)
    return given.encode()
