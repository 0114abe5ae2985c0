"""A key for an App, and webhook signatures."""

import hmac
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

SECRET = "dummy-webhook-secret"


@cache
def private_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def pem():
    """In the form that GitHub hands out."""
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    return private_key().private_bytes(*form, serialization.NoEncryption()).decode()


def signed(event, body, secret=SECRET):
    """The headers of a delivery."""
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    return {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signature}"}
