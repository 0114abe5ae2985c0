"""Answers of newer Docker engines and busy registries, which no test engine gives."""

from types import SimpleNamespace

import pytest
from docker.errors import APIError, NotFound

from bot.errors import NotSetUp, Unavailable
from bot.workspace.clean_room.docker import Docker, variables_of


class EngineWithoutImages:
    def __init__(self, answer):
        self.answer = answer

    def info(self):
        return {"MemTotal": 1}

    def inspect_image(self, name):
        raise NotFound(name)

    def pull(self, name, **options):
        if isinstance(self.answer, APIError):
            raise self.answer
        return [{"status": "Pulling"}, self.answer]


def refusal(status, explanation):
    return APIError("", SimpleNamespace(status_code=status), explanation)


@pytest.mark.parametrize(
    ("answer", "error", "said"),
    [
        ({"errorDetail": {"message": "unexpected EOF"}}, Unavailable, "unexpected EOF"),
        (refusal(429, "slow down"), Unavailable, "slow down"),
        (refusal(500, "toomanyrequests: denied for now"), Unavailable, "toomanyrequests"),
        (refusal(404, "no such image"), NotSetUp, "Check `image`"),
    ],
)
def test_a_failed_pull_is_waited_out_unless_the_image_is_wrong(answer, error, said):
    with pytest.raises(error, match=said):
        Docker(EngineWithoutImages(answer)).obtain_image("python:3.12")


@pytest.mark.parametrize(
    ("config", "variables"), [({}, {}), ({"Env": None}, {}), ({"Env": ["A=b=c"]}, {"A": "b=c"})]
)
def test_an_image_need_not_set_variables(config, variables):
    assert variables_of({"Config": config}) == variables
