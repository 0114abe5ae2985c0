import pytest

from bot.app.credentials import Hosts, Keyring
from bot.app.manifest import Choices
from bot.errors import BadInput, NotSetUp

API = "http://127.0.0.1:9"


def app(id_):
    return {"FACTORY_APP_ID": id_, "FACTORY_APP_PRIVATE_KEY": f"key {id_}", "GITHUB_API_URL": API}


@pytest.fixture
def keyring(tmp_path):
    keyring = Keyring.of_user({"XDG_CONFIG_HOME": str(tmp_path)})
    keyring.prepare()
    keyring.store("ours", app("1"))
    return keyring


def test_a_second_app_of_the_same_name_overwrites_nothing_and_must_be_chosen(keyring):
    keyring.store("ours", app("2"))

    with pytest.raises(NotSetUp, match=r"FACTORY_APP_ID to one of 1 \(ours\), 2 \(ours-2\)"):
        keyring.complete({})
    assert [keyring.complete({"FACTORY_APP_ID": id_}) for id_ in "12"] == [app("1"), app("2")]


def test_the_environment_comes_before_what_is_stored(keyring):
    secret, key = {"FACTORY_WEBHOOK_SECRET": "s"}, {"FACTORY_APP_PRIVATE_KEY": "given"}

    assert keyring.complete(secret | {"FACTORY_APP_ID": ""}) == app("1") | secret
    assert keyring.complete(key) == key


def test_a_stored_key_is_not_used_with_another_github(keyring):
    elsewhere = {"GITHUB_API_URL": "http://127.0.0.1:10"}
    assert keyring.complete(elsewhere) == elsewhere


def test_a_place_that_cannot_hold_credentials_is_found_out_first(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="Cannot keep credentials"):
        Keyring(tmp_path / "file/apps").prepare()


def test_one_host_without_the_other_is_refused():
    with pytest.raises(BadInput, match="Set both"):
        Hosts.named_in({"GITHUB_SERVER_URL": API})


@pytest.mark.parametrize("choice", [{"org": "a/b"}, {"name": "x" * 35}, {"webhook_url": "host"}])
def test_a_bad_choice_is_named_by_its_flag(choice):
    with pytest.raises(BadInput, match="--" + next(iter(choice)).replace("_", "-")):
        Choices(**choice)
