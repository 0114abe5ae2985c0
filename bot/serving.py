"""Run an ASGI app beside synchronous code."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp


class _Server(uvicorn.Server):
    """Stops at once when it is idle. Uvicorn polls and then pauses, for up to 0.2 s in all."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stop: Future[None] = Future()

    async def main_loop(self) -> None:
        ticking = asyncio.create_task(super().main_loop())  # it keeps the Date header current
        await asyncio.wrap_future(self.stop)
        ticking.cancel()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.shutdown()
        await asyncio.sleep(0)  # lets the idle ones close
        if self.server_state.connections or self.server_state.tasks:
            await super().shutdown(sockets)


@contextmanager
def serve_on_loopback(app: ASGIApp, port: int = 0) -> Iterator[str]:
    """Serve `app` in a thread and yield its URL. Port 0 takes any free port."""
    # The socket listens before the thread starts, so early callers queue instead of failing.
    with socket.create_server(("127.0.0.1", port), backlog=1024) as listener:
        # Inherited by each connection. Without it, every keep-alive answer stalls for 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=1,
        )
        server = _Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.stop.set_result(None)
            thread.join()
