"""The way out of the runner itself: its proxy, and the certificate authorities that it trusts."""

import ssl
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import certifi

from bot.errors import NotSetUp

_AUTHORITY_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str, environ: Mapping[str, str]) -> str | None:
    """The URL of the proxy through which the runner reaches `url`. None: it goes there directly."""

    def setting(name: str) -> str:
        return (environ.get(name) or environ.get(name.upper(), "")).strip()

    target = urlsplit(url)
    proxy = setting(f"{target.scheme}_proxy") or setting("all_proxy")
    if not proxy or target.hostname in _LOOPBACK:
        return None
    if proxy_bypass_environment(target.netloc, {"no": setting("no_proxy")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def proxies_for(url: str, environ: Mapping[str, str]) -> dict[str, str]:
    """The same, in the form that the cloud vendors' libraries take."""
    proxy = proxy_for(url, environ)
    return {"https": proxy} if proxy else {}


def authority_files(environ: Mapping[str, str]) -> tuple[Path, ...]:
    """The public authorities, the system's, and those that the usual variables name."""
    named = {name: Path(environ[name]) for name in _AUTHORITY_FILES if environ.get(name)}
    for name, path in named.items():
        if not path.is_file():
            raise NotSetUp(f"{name} names {path}, which is no file.")
    system = ssl.get_default_verify_paths().cafile
    files = (Path(certifi.where()), *([Path(system)] if system else []), *named.values())
    return tuple(dict.fromkeys(files))


def tls_context(environ: Mapping[str, str]) -> ssl.SSLContext:
    return _context(authority_files(environ), environ.get("SSL_CERT_DIR"))


@cache
def _context(files: tuple[Path, ...], folder: str | None) -> ssl.SSLContext:
    """Loaded once for all the jobs of a runner, because that is slow."""
    context = ssl.create_default_context(cafile=files[0], capath=folder or None)
    for file in files[1:]:
        try:
            context.load_verify_locations(file)
        except ssl.SSLError as error:
            raise NotSetUp(f"{file} holds no certificates in PEM format.") from error
    return context


def authority_bundle(environ: Mapping[str, str]) -> str:
    """The path of one file with all of them, for a library that takes nothing else."""
    return _bundle(authority_files(environ)).name


@cache
def _bundle(files: tuple[Path, ...]) -> IO[bytes]:
    bundle = NamedTemporaryFile(suffix=".pem")  # noqa: SIM115 (it lasts as long as the process)
    bundle.write(b"\n".join(file.read_bytes() for file in files))
    bundle.flush()
    return bundle
