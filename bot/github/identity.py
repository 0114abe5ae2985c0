"""Who the factory is on GitHub, as commits have to say it."""

from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

from bot.github.client import Client

PUBLIC_DOMAIN = "github.com"


@dataclass(frozen=True)
class Identity:
    """Equal by `login`, because `ACTIONS` has another `id` and `domain` on each host."""

    login: str
    id: int = field(compare=False)
    domain: str = field(default=PUBLIC_DOMAIN, compare=False)

    @property
    def email(self) -> str:
        """The address by which GitHub, and services such as Vercel, know a bot's commits."""
        return f"{self.id}+{self.login}@users.noreply.{self.domain}"

    @property
    def sign_off(self) -> str:
        return f"Signed-off-by: {self.login} <{self.email}>"


ACTIONS = Identity("github-actions[bot]", 41898282)  # GITHUB_TOKEN, with its id on github.com


def identity_of(client: Client) -> Identity:
    login, domain = client.viewer(), _get_email_domain(client.root)
    if (login, domain) == (ACTIONS.login, ACTIONS.domain):
        return ACTIONS
    return Identity(login, client.get_from_root(f"/users/{quote(login)}")["id"], domain)


def _get_email_domain(api_url: str) -> str:
    url = urlsplit(api_url)
    host = url.hostname or ""
    if host.endswith(".ghe.com"):  # Enterprise Cloud with data residency; unconfirmed
        return "ghe.com"
    return host if url.path.endswith("/api/v3") else PUBLIC_DOMAIN
