"""Which hosts a room may reach, and the record of those it asked for. No I/O."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

WEB_PORTS = (80, 443)
MAX_HOSTS = 100
MAX_HOST_LENGTH = 100

_NAT64 = ip_network("64:ff9b::/96")
_IPV6_UNICAST = ip_network("2000::/3")
# Not on the internet, though `is_global` says so in some or all versions of Python.
_SPECIAL = (
    ip_network("168.63.129.16/32"),  # Azure's host services, beside every hosted runner
    ip_network("192.0.0.0/24"),
    ip_network("192.88.99.0/24"),
    ip_network("2001::/23"),
    ip_network("3fff::/20"),
)


def is_public(text: str) -> bool:
    """An IPv6 address that stands for an IPv4 address is judged as that one."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            address = inner
        elif address not in _IPV6_UNICAST:
            return False
    special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not special


@dataclass(frozen=True)
class Policy:
    public: bool
    listed: tuple[str, ...]
    is_open: bool = False  # as if every host were listed: a room on the host reaches them anyway

    def lists(self, host: str, port: int) -> bool:
        return self.is_open or any(_matches(entry, host, port) for entry in self.listed)


def _matches(entry: str, host: str, port: int) -> bool:
    name, _, given_port = entry.lower().partition(":")
    name = name.removesuffix(".")
    fits = host.endswith(name[1:]) if name.startswith("*.") else host == name
    return fits and port in ((int(given_port),) if given_port else WEB_PORTS)


def as_listed(host: str, port: int) -> str:
    """What `network` would have to list."""
    host = f"[{host}]" if ":" in host else host
    return host if port in WEB_PORTS else f"{host}:{port}"


class Contacts:
    """Bounded, because a room chooses the names and they end up in the job's summary."""

    def __init__(self) -> None:
        # Apart, so that a flood of refusals cannot hide a host that was reached.
        self._by_refusal: dict[bool, frozenset[str]] = {False: frozenset(), True: frozenset()}

    @property
    def listed(self) -> tuple[str, ...]:
        return tuple(sorted(self._by_refusal[False] | self._by_refusal[True]))

    def note(self, host: str, *, refused: bool) -> None:
        if len(host) > MAX_HOST_LENGTH:
            host = "..." + host[3 - MAX_HOST_LENGTH :]  # the end says whose it is
        mark = " (refused)" if refused else ""
        known = self._by_refusal[refused]
        if host + mark not in known:
            entry = host if len(known) < MAX_HOSTS else "~ and more"
            # Replaced, not updated: another thread may be reading the old one.
            self._by_refusal[refused] = known | {entry + mark}
