"""The sidecar's program: it forwards loopback ports to unix sockets, and probes ports.

    forwarder.py serve SECONDS DIRECTORY    each socket in DIRECTORY is named after its port
    forwarder.py probe PORT ADDRESS...      prints `up` if any ADDRESS accepts a connection
    forwarder.py list-files                 prints the paths that the other commands need

The sidecar's image has only the files of `list-files`, so the other commands must load no further
module or library. For that reason they use neither asyncio nor name resolution.
"""

import os
import socket
import sys
import threading
import time
from contextlib import suppress
lazy import json
lazy from ctypes.util import dllist


def _copy_stream(source: socket.socket, target: socket.socket) -> None:
    try:
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
        target.shutdown(socket.SHUT_WR)
    except OSError:
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)  # unblocks the thread of the opposite direction


def _forward_connection(client: socket.socket, socket_path: str) -> None:
    with suppress(OSError), client, socket.socket(socket.AF_UNIX) as gateway:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        gateway.connect(socket_path)
        outbound = threading.Thread(target=_copy_stream, args=(client, gateway), daemon=True)
        outbound.start()
        _copy_stream(gateway, client)
        outbound.join()


def _accept_connections(listener: socket.socket, socket_path: str) -> None:
    while True:
        try:
            client, _ = listener.accept()
            arguments = (client, socket_path)
            threading.Thread(target=_forward_connection, args=arguments, daemon=True).start()
        except OSError, RuntimeError:  # the limit on file descriptors or threads is reached
            time.sleep(0.1)


def _serve_ports(seconds: float, directory: str) -> None:
    with suppress(FileNotFoundError):  # no socket is mounted
        for entry in os.scandir(directory):
            listener = socket.create_server(("127.0.0.1", int(entry.name)))
            arguments = (listener, entry.path)
            threading.Thread(target=_accept_connections, args=arguments, daemon=True).start()
    print("ready", flush=True)
    time.sleep(seconds)


def _accepts_connections(address: str, port: int) -> bool:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with suppress(OSError), socket.socket(family) as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, port)) == 0
    return False


def _print_required_files() -> None:
    # Read before the lazy imports add their modules.
    modules = [vars(module) for module in list(sys.modules.values())]
    sources = [path for module in modules if (path := module.get("__file__"))]
    specs = [spec for module in modules if (spec := module.get("__spec__"))]
    bytecode = [spec.cached for spec in specs if spec.cached]
    paths = [sys.executable, *sys.path, *sources, *bytecode]
    print(json.dumps({"python": paths, "libraries": dllist()}))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["serve", seconds, directory]:
            _serve_ports(float(seconds), directory)
        case ["probe", port, *addresses]:
            if any(_accepts_connections(address, int(port)) for address in addresses):
                print("up")
        case ["list-files"]:
            _print_required_files()
        case _:
            sys.exit(__doc__)
