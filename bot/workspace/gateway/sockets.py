"""The unix sockets through which a room with no network reaches the gateway's proxies."""

import asyncio
import os
import socket
import sys
import threading
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from bot.workspace.folders import throwaway_folder
from bot.workspace.gateway.proxy import splice

MAX_CONNECTIONS = 400  # each takes two of the runner's file descriptors, often 1,024 in all

Handler = Callable[[StreamReader, StreamWriter], Awaitable[None]]


@contextmanager
def open_sockets(model_port: int, proxy: Handler) -> Iterator[tuple[int, dict[int, Path]]]:
    """Yield the proxy's loopback port, and a unix socket for that and for `model_port`."""
    with ExitStack() as stack:
        on_loopback = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        proxy_port = on_loopback.getsockname()[1]
        by_port: dict[int, Handler] = {proxy_port: proxy, model_port: partial(_forward, model_port)}

        folder = stack.enter_context(_socket_folder())
        paths = {port: folder / f"{port}.sock" for port in by_port}
        handlers: dict[socket.socket, Handler] = {on_loopback: proxy}
        for port, path in paths.items():
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            _bind_unix_socket(listener, path)
            listener.listen()
            path.chmod(0o666)
            handlers[listener] = by_port[port]

        stop: Future[None] = Future()
        thread = threading.Thread(target=asyncio.run, args=(_serve(handlers, stop),), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set_result, None)
        yield proxy_port, paths


@contextmanager
def _socket_folder() -> Iterator[Path]:
    """Open to any uid of a container that mounts it. Its parent keeps out the machine's users."""
    with throwaway_folder("gateway", None if sys.platform == "linux" else "/tmp") as private:
        folder = private / "ports"
        folder.mkdir()
        folder.chmod(0o755)
        yield folder


def _bind_unix_socket(listener: socket.socket, path: Path) -> None:
    """An address has at most 107 bytes. On Linux, a descriptor replaces the directory's path."""
    directory_fd = os.open(path.parent, os.O_RDONLY)
    try:
        directory = f"/proc/self/fd/{directory_fd}" if sys.platform == "linux" else path.parent
        listener.bind(f"{directory}/{path.name}")
    finally:
        os.close(directory_fd)


async def _forward(port: int, from_room: StreamReader, to_room: StreamWriter) -> None:
    from_relay, to_relay = await asyncio.open_connection("127.0.0.1", port)
    with closing(to_relay):
        await splice(from_room, to_room, from_relay, to_relay)


async def _serve(handlers: Mapping[socket.socket, Handler], stop: Future[None]) -> None:
    """When this returns, `asyncio.run` cancels the task of each connection, which ends it."""
    connections: set[StreamWriter] = set()

    async def attend(handler: Handler, reader: StreamReader, writer: StreamWriter) -> None:
        connections.add(writer)
        with suppress(OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
            if len(connections) <= MAX_CONNECTIONS:
                await handler(reader, writer)
            writer.close()
            await writer.wait_closed()
        writer.transport.abort()
        connections.remove(writer)

    with ExitStack() as servers:
        for listener, handler in handlers.items():
            server = await asyncio.start_server(partial(attend, handler), sock=listener)
            servers.callback(server.close)
        await asyncio.wrap_future(stop)
