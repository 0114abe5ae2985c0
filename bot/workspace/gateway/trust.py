"""The certificate authorities that a room trusts, as files in the forms that its programs read."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath

lazy from cryptography import x509
lazy from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

from bot.workspace.gateway.runner_network import authority_files

# Each names a file of certificates in PEM format.
BUNDLE_VARIABLES = (
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "npm_config_cafile",
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")


def names_authorities(environ: Mapping[str, str]) -> bool:
    return any(environ.get(name) for name in (*BUNDLE_VARIABLES, "SSL_CERT_DIR"))


def runners_authorities(environ: Mapping[str, str]) -> bytes:
    files = [*authority_files(environ), *(Path(environ.get(it, "")) for it in BUNDLE_VARIABLES)]
    for folder in filter(None, environ.get("SSL_CERT_DIR", "").split(os.pathsep)):
        files += sorted(Path(folder).glob("*.[0-9]"))  # the only names that OpenSSL looks for
    contents = []
    for file in dict.fromkeys(files):
        with suppress(OSError):
            contents.append(file.read_bytes())
    return b"\n".join(_certificates_in(b"\n".join(contents)))


def write_trust(authorities: bytes, folder: Path, place: PurePath) -> dict[str, str]:
    """Fill `folder`, and give the variables for a room that sees it at `place`."""
    certificates, bundle = _certificates_in(authorities), place / "authorities.pem"
    files = {
        bundle.name: b"\n".join([*certificates, b""]),
        "authorities.p12": _java_trust_store(certificates),
        "apt.conf": f'Acquire::https::CAInfo "{bundle}";\n'.encode(),
    }
    folder.chmod(0o755)
    for name, content in files.items():
        (folder / name).write_bytes(content)
        (folder / name).chmod(0o644)
    return {
        **dict.fromkeys(BUNDLE_VARIABLES, str(bundle)),
        "APT_CONFIG": str(place / "apt.conf"),
        "JAVA_TOOL_OPTIONS": f'-Djavax.net.ssl.trustStore="{place / "authorities.p12"}"',
    }


def _certificates_in(pem: bytes) -> list[bytes]:
    """Each of them once, and nothing else: a file of the runner may hold a private key too."""
    return list(dict.fromkeys(_CERTIFICATE.findall(pem)))


def _java_trust_store(certificates: Iterable[bytes]) -> bytes:
    # Imported here, because it is slow to load and most jobs have no use for it.

    entries = []
    for number, pem in enumerate(certificates):
        # Some old public authorities break today's rules for certificates.
        with suppress(ValueError, x509.InvalidVersion), warnings.catch_warnings(action="ignore"):
            certificate = x509.load_pem_x509_certificate(pem)
            entries.append(pkcs12.PKCS12Certificate(certificate, b"%d" % number))
    return pkcs12.serialize_java_truststore(entries, NoEncryption())
