"""Tell a token service's outage from what needs mending, which the vendors' libraries do not."""

import re
from collections.abc import Iterator

from bot.errors import FactoryError, NotSetUp, Unavailable

_PROXY_REFUSAL = re.compile(r"(^|Tunnel connection failed: )40[37]\b")


def raise_if_unavailable(vendor: str, status: int) -> None:
    if status in (408, 429) or status >= 500:
        raise Unavailable(f"{vendor}'s token service is unavailable (HTTP {status}).") from None


def unreachable(vendor: str, error: BaseException) -> FactoryError:
    """Without the error's own text, which may quote the proxy's password."""
    service, causes = f"{vendor}'s token service", list(map(str, causes_of(error)))
    if any("CERTIFICATE_VERIFY_FAILED" in cause for cause in causes):
        return NotSetUp(
            f"The certificate of {service} is not trusted. If a proxy of yours issues it, name the"
            " file of its certificate authority in SSL_CERT_FILE."
        )
    if any(map(_PROXY_REFUSAL.search, causes)):
        return NotSetUp(f"The runner's proxy refuses the way to {service}: check HTTPS_PROXY.")
    return Unavailable(f"{service} cannot be reached ({type(error).__name__}).")


def causes_of(error: BaseException | None) -> Iterator[BaseException]:
    """Beginning with the error itself."""
    while error:
        yield error
        error = error.__cause__ or error.__context__
