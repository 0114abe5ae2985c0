"""A room's one way out. It holds the keys, lends out tokens, meters spend and proxies installs."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Self

from bot.config import Config, Network, Provider, Role
from bot.errors import FactoryError
from bot.workspace.gateway.egress import Egress, Egresses
from bot.workspace.gateway.meter import Meter, Reserve
from bot.workspace.gateway.settings import NoCredentials, Settings
from bot.workspace.gateway.spans import CallSpans
from bot.workspace.gateway.upstream import Loan, Upstream, upstream_type
from bot.workspace.image_logins import ImageLogins
lazy from bot.serving import serve_on_loopback
lazy from bot.workspace.gateway.model_proxy import ModelProxy

__all__ = ["Access", "Egress", "Gateway", "Provider", "Reserve"]


@dataclass(frozen=True)
class Access:
    url: str  # without /v1
    token: str = field(repr=False)
    upstream: Upstream


class Gateway:
    """Its servers are imported and started on first use, so a job that needs none does not wait."""

    def __init__(
        self,
        environ: Mapping[str, str],
        config: Config | None = None,
        reserve: Reserve | None = None,
    ) -> None:
        config = config or Config()
        self.image_logins = ImageLogins(config.registries, environ)
        self._settings = Settings(environ)
        self._meter = Meter(config.prices, reserve or (lambda _: config.budget_usd))
        self._spans = CallSpans(environ, self._meter)
        self._upstreams: dict[Provider, Upstream] = {}
        self._loans: list[Loan] = []
        self._egresses = Egresses(environ, config)
        self._servers = ExitStack()
        self._url: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._loans.clear()  # first, so that no waiting call sets out while the servers stop
        self._egresses.close()
        self._url = None
        self._servers.close()

    @property
    def cost_usd(self) -> float:
        """The cost of every call so far, one under way included."""
        return self._meter.cost_usd

    @property
    def cost_by_role(self) -> dict[Role, float]:
        return self._meter.cost_by_role

    @property
    def out_of_budget(self) -> bool:
        """Whether a call has been refused for that reason."""
        return self._meter.out_of_budget

    @property
    def last_error(self) -> FactoryError | None:
        """What it means that the latest model call failed, if it did."""
        return self._meter.last_error

    @property
    def last_price_warning(self) -> str | None:
        """A warning if the model of the latest call has no known price."""
        call = self._meter.last_call
        return call.price_warning if call else None

    @property
    def hosts(self) -> tuple[str, ...]:
        """The hosts that rooms asked the proxy for. A refused one reads `HOST (refused)`."""
        return self._egresses.contacts.listed

    def has_key(self, provider: Provider = Provider.ANTHROPIC) -> bool:
        try:
            self.upstream(provider)
        except NoCredentials:
            return False
        return True

    def upstream(self, provider: Provider) -> Upstream:
        """Raises NotSetUp if the environment lacks something for it."""
        if provider not in self._upstreams:
            self._upstreams[provider] = upstream_type(provider)(provider, self._settings)
        return self._upstreams[provider]

    def access(self, provider: Provider = Provider.ANTHROPIC, role: Role = "dev") -> Access:
        """Where to call the provider's models, and the token that opens only its routes."""
        upstream = self.upstream(provider)
        loan = next((it for it in self._loans if (it.upstream, it.role) == (upstream, role)), None)
        if loan is None:
            self._loans.append(loan := Loan(upstream, role))
        return Access(self._relay_url(), loan.token, upstream)

    def egress(self, network: Network | None = None) -> Egress:
        """A room's sockets and proxy variables, for `network` or else for the config's.

        "public" keeps the config's hosts too.
        """
        return self._egresses.get(network, int(self._relay_url().rpartition(":")[2]))

    def _relay_url(self) -> str:
        if self._url is None:
            model_proxy = ModelProxy(self._loans, self._meter, self._spans)
            self._url = self._servers.enter_context(serve_on_loopback(model_proxy))
        return self._url
