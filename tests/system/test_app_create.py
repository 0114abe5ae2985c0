"""`factory app create` as a process, with Chromium between it and the hub."""

import signal
import stat
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import title_is
from selenium.webdriver.support.wait import WebDriverWait

from bot.app.credentials import Keyring
from bot.app.manifest import Manifest
from bot.github.auth import App
from bot.hub.state import State
from tests.support.cli import finish, start
from tests.support.hub import Caller, open_site


@pytest.fixture
def site(tmp_path, monkeypatch):
    with open_site(tmp_path, "acme/project") as site:
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        monkeypatch.setenv("GITHUB_API_URL", site.url)
        monkeypatch.setenv("GITHUB_SERVER_URL", site.url)
        yield site


@contextmanager
def creating(browser, *options):
    """Yields the command once the browser has followed it to the hub."""
    with start("app", "create", "--no-browser", *options) as command:
        try:
            _, address = command.stdout.readline(), command.stdout.readline()
            browser.get(address.strip())
            reach(browser, "Create GitHub App")
            yield command
        finally:
            command.kill()


def reach(browser, title):
    WebDriverWait(browser, 30, poll_frequency=0.05).until(title_is(title), f"No page {title!r}")


def press(browser, button, token):
    browser.find_element(By.NAME, "token").send_keys(token)
    browser.find_element(By.XPATH, f"//button[.='{button}']").click()


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("login", "options", "webhook_url"),
    [
        pytest.param("acme", [], None, id="a user, no webhook"),
        pytest.param(
            "maintainer",
            [
                "--org",
                "acme",
                "--name",
                'Our "<b>" & Co',
                "--webhook-url",
                "https://example.com/in",
            ],
            "https://example.com/in",
            id="an organisation, a webhook",
        ),
    ],
)
def test_the_app_is_created_stored_privately_and_works(browser, site, login, options, webhook_url):
    token = site.user(login).token
    with creating(browser, *options) as command:
        name = browser.find_element(By.NAME, "name").get_attribute("value")
        press(browser, "Create GitHub App", token)
        reach(browser, f"{name} is created")
        ended = finish(command, seconds=30)
    assert (ended.returncode, ended.stderr) == (0, "")
    shown = ended.stdout + browser.page_source

    state = State.model_validate_json((site.hub_folder / "state.json").read_bytes())
    (app,), asked = state.apps.values(), Manifest.shipped()
    assert (app.owner, app.webhook_url) == ("acme", webhook_url)
    assert app.name in options or not options
    assert app.permissions == asked.default_permissions
    assert app.events == (list(asked.default_events) if webhook_url else [])

    folder = Path.home() / ".config/app-factory/apps" / app.slug
    assert (mode(folder.parent), mode(folder)) == (0o700, 0o700)
    assert {mode(file) for file in folder.iterdir()} == {0o600}
    stored = Keyring.of_user({}).complete({})
    assert stored.get("FACTORY_WEBHOOK_SECRET") == app.webhook_secret
    assert bool(app.webhook_secret) == bool(webhook_url) == ("factory serve" in ended.stdout)
    for secret in filter(None, [app.webhook_secret, *app.pem.splitlines()]):
        assert secret not in shown
    for variable in ("FACTORY_APP_ID", "FACTORY_APP_PRIVATE_KEY"):
        assert f"gh secret set {variable} < {folder / variable}\n" in ended.stdout

    browser.find_element(By.LINK_TEXT, "Install it").click()
    reach(browser, "Install")
    assert browser.current_url in ended.stdout
    press(browser, "Install", token)
    reach(browser, f"{name} is installed")
    installation_token = App.from_environment(stored, site.clock).token_for(site.name)()
    assert Caller(site, installation_token).open_issue()["user"]["login"] == f"{app.slug}[bot]"


def test_after_a_refusal_on_github_ctrl_c_leaves_quietly_and_stores_nothing(browser, site):
    site.hub.add_app("Taken", {})
    with creating(browser, "--name", "Taken") as command:
        press(browser, "Create GitHub App", site.maintainer.token)
        reach(browser, "Validation Failed")
        assert "Name is already taken" in browser.page_source
        command.send_signal(signal.SIGINT)
        ended = finish(command, seconds=30)
    assert ended.returncode == 130
    assert "Traceback" not in ended.stderr
    assert Keyring.of_user({}).complete({}) == {}
