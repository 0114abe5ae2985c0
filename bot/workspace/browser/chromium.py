"""Which Chromium to start, and how. It is never one that Playwright downloads."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.config import CONFIG_PATH
from bot.errors import NotSetUp

_NOWHERE = "http://127.0.0.1:1"  # a port that Chromium refuses to connect to
# Playwright switches most background networking off. What has no switch is sent nowhere.
QUIET = (
    "--disable-background-networking",
    "--disable-quic",
    f"--autofill-server-url={_NOWHERE}",
    f"--gaia-url={_NOWHERE}",
    f"--gcm-checkin-url={_NOWHERE}",
    f"--component-updater=url-source={_NOWHERE}",
)
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MAC_APPS = ("Chromium", "Google Chrome")


@dataclass(frozen=True)
class Chromium:
    program: Path
    environment: Mapping[str, str]  # all that it gets
    arguments: tuple[str, ...] = ()


def installed_chromium() -> Path:
    on_mac = (
        f"{folder}/Applications/{app}.app/Contents/MacOS/{app}"
        for app in _MAC_APPS
        for folder in ("", Path.home())
    )
    for name in (*_NAMES, *on_mac):
        if found := shutil.which(name):
            return Path(found)
    raise NotSetUp(
        "There is no browser on this machine. Install Chromium or Google Chrome, "
        f"or set `sandbox: docker` in {CONFIG_PATH}."
    )
