"""A certificate authority for one job, with which the proxy stands in for the registries' hosts."""

import secrets
import ssl
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_LIFETIME = timedelta(days=7)
_CLOCK_ERROR = timedelta(hours=1)
# npm's proxy agent passes no host to `tls.connect` if the registry's host is an IP address. Node.js
# then verifies the certificate against the proxy's address, or in older releases `localhost`.
_NAMES_VERIFIED_BY_NPM = (x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("localhost"))
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


@dataclass(frozen=True)
class Authority:
    certificate: bytes  # in PEM format, for rooms to trust
    server: ssl.SSLContext


def throwaway_authority(hosts: Collection[str]) -> Authority:
    """It signs one certificate, for `hosts`. Its key is then forgotten."""
    key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    name = _name(f"App Factory {secrets.token_hex(4)}")
    certificate = (
        _draft(name, key, name, key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_SIGNS_CERTIFICATES, critical=True)
        .sign(key, hashes.SHA256())
    )
    for_hosts = (
        _draft(_name("App Factory gateway"), server_key, name, key)
        .add_extension(x509.SubjectAlternativeName(_alternative_names(hosts)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = certificate.public_bytes(serialization.Encoding.PEM)
    return Authority(pem, _server_context(for_hosts, server_key))


def _draft(
    subject: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    issuer: x509.Name,
    issuer_key: ec.EllipticCurvePrivateKey,
) -> x509.CertificateBuilder:
    """Python 3.13 and later refuse a certificate that lacks the identifiers of the keys."""
    now = datetime.now(UTC)
    issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key())
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_ERROR)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(issuer_id, critical=False)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _alternative_names(hosts: Collection[str]) -> set[x509.GeneralName]:
    names: set[x509.GeneralName] = set()
    for host in hosts:
        try:
            names |= {x509.IPAddress(ip_address(host)), *_NAMES_VERIFIED_BY_NPM}
        except ValueError:
            names.add(x509.DNSName(host))
    return names


def _server_context(
    certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey
) -> ssl.SSLContext:
    """`ssl` loads keys only from files, so this one is on disk for a moment, encrypted."""
    context, password = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), secrets.token_hex().encode()
    pem, encrypted = serialization.Encoding.PEM, serialization.BestAvailableEncryption(password)
    with tempfile.NamedTemporaryFile() as file:
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, encrypted))
        file.write(certificate.public_bytes(pem))
        file.flush()
        context.load_cert_chain(file.name, password=password)
    return context
