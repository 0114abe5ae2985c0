"""Where the URL of a submodule leads. Whoever can change `.gitmodules` has chosen it."""

import posixpath
import re

from bot.git import Remote

_HOST = r"(?:[^/\s]*@)?(?P<host>[A-Za-z0-9][A-Za-z0-9.-]*)"
_PATH = r"(?P<path>[\w.~%+@/-]+)"
_URL = re.compile(rf"(?P<scheme>https?|ssh|git|git\+ssh)://{_HOST}(?P<port>:\d+)?/{_PATH}")
_SCP_STYLE = re.compile(rf"{_HOST}:(?!//)/?{_PATH}")


def absolute(url: str, parent: str) -> str:
    """`url`, which may be relative to `parent`, the URL or path of the repository that names it."""
    if not url.startswith(("./", "../")):
        return url
    remote = _URL.fullmatch(parent) or _SCP_STYLE.fullmatch(parent)
    if remote is None:
        return posixpath.normpath(posixpath.join(parent.removeprefix("file://"), url))
    path = posixpath.normpath(f"/{remote['path']}/{url}").lstrip("/")
    return parent[: remote.start("path")] + path


def over_http(url: str, own: Remote) -> Remote | None:
    """The same repository over HTTP(S), or None if `url` is a local path or names a helper.

    A runner has no SSH key, so `git@host:path` becomes `https://host/path`. Only the server of
    `own` gets its token.
    """
    found = _URL.fullmatch(url) or _SCP_STYLE.fullmatch(url)
    if found is None:
        return None
    home = _URL.fullmatch(own.url)
    if _is_http(found):
        server = _server(found)
    elif home and home["host"].lower() == found["host"].lower():
        server = _server(home)
    else:
        server = f"https://{found['host']}"
    token = own.token if home and server == _server(home) else None
    return Remote(f"{server}/{found['path']}", token)


def _is_http(url: re.Match[str]) -> bool:
    return url.groupdict().get("scheme") in ("http", "https")


def _server(url: re.Match[str]) -> str:
    return f"{url['scheme']}://{url['host'].lower()}{url['port'] or ''}"
