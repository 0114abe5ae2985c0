"""The real `factory serve` under a burst of signed webhooks, for repositories with no goal."""

import hmac
import http.client
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import httpx
from starlette.responses import Response

from bot.app.manifest import Manifest
from bot.clock import SystemClock
from bot.hub import Hub
from bot.serving import serve_on_loopback
from tests.benchmarks.scratch import scratch
from tests.support.hub import Site
from tests.system.test_serve import serving, until

WEBHOOKS, REPOSITORIES, SENDERS = 1_000, 50, 50


def deliver(app, repository):
    """Seconds until the answer, on a new connection."""
    push = {
        "ref": "refs/heads/main",
        "repository": {"full_name": repository, "default_branch": "main"},
        "sender": {"login": "maintainer"},
    }
    body = json.dumps(push).encode()
    signature = hmac.digest(app.webhook_secret.encode(), body, "sha256").hex()
    headers = {"X-GitHub-Event": "push", "X-Hub-Signature-256": f"sha256={signature}"}
    start = time.perf_counter()
    with closing(http.client.HTTPConnection(urlsplit(app.webhook_url).netloc, timeout=60)) as line:
        line.request("POST", "/", body, headers)
        assert line.getresponse().status == 202
    return time.perf_counter() - start


def measure(site, app, names):
    exchanges = []
    site.hub.observers.append(exchanges.append)

    def queries():
        return sum(it.path == "/graphql" for it in exchanges)

    with serving(site, app):
        until(lambda: queries() >= REPOSITORIES, seconds=300)
        time.sleep(2)
        # The sweep at the start ticks each repository once, so queries can be counted as ticks.
        assert queries() == REPOSITORIES
        start = time.perf_counter()
        with ThreadPoolExecutor(SENDERS) as senders:
            burst = names * (WEBHOOKS // REPOSITORIES)
            answers = list(senders.map(lambda name: deliver(app, name), burst))
        seconds = time.perf_counter() - start
    # A server that stops has first made the ticks that it owed.
    print(f"{len(answers)} webhooks, {len(names)} repositories, {SENDERS} at once: {seconds:.1f} s")
    print(f"Answers: median {statistics.median(answers):.3f} s, slowest {max(answers):.3f} s")
    print(f"Folded into {queries() - REPOSITORIES} ticks")


def main():
    clock, asked = SystemClock(), Manifest.shipped()
    with scratch() as folder, serve_on_loopback(Response(status_code=502)) as proxy:
        hub = Hub(folder / "hub", clock)
        with hub.serve() as url, httpx.Client(trust_env=False) as client:
            site = Site(hub, url, client, clock, folder / "hub", "owner/shop")
            names = [site.name, *(site.another().name for _ in range(REPOSITORIES - 1))]
            app = hub.add_app("Shop", asked.default_permissions, asked.default_events, proxy)
            for name in names:
                hub.install_app(app, name)
            measure(site, app, names)


if __name__ == "__main__":
    main()
