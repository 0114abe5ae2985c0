"""Images that people attach to their texts. A page gives each an address that soon expires."""

import hashlib
import re
import uuid
from datetime import timedelta

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bot.hub.bare import write_atomically
from bot.hub.refusals import Json
from bot.hub.store import Store

LIFE = timedelta(minutes=5)

_UPLOAD = re.compile(r"/user-attachments/assets/([0-9a-f-]{36})")


def upload(store: Store, content: bytes) -> str:
    """The address that the editor would put in the text. It serves nothing to a token."""
    name = str(uuid.uuid4())
    write_atomically(store.folder / "uploads" / name, content)
    return f"{store.url}/user-attachments/assets/{name}"


def with_html(store: Store, request: Request, shown: Json) -> Json:
    """The hub renders only the uploaded images of a body."""
    if not re.search(r"\b(full|html)\+json", request.headers.get("accept", "")):
        return shown
    until = int((store.now() + LIFE).timestamp())
    images = (
        f'<img src="{store.url}/private-user-images/{name}'
        f'?until={until}&amp;jwt={_seal(store, name, until)}">'
        for name in _UPLOAD.findall(shown["body"] or "")
    )
    return shown | {"body_html": "".join(images)}


def route(store: Store) -> Route:
    def serve(request: Request) -> Response:
        name, until = str(request.path_params["name"]), request.query_params.get("until", "")
        file = store.folder / "uploads" / name
        is_sealed = request.query_params.get("jwt") == _seal(store, name, until)
        if not (is_sealed and file.exists() and int(until) > store.now().timestamp()):
            return Response(status_code=404)
        return Response(file.read_bytes())

    return Route("/private-user-images/{name:uuid}", serve)


def _seal(store: Store, name: str, until: object) -> str:
    return hashlib.sha256(f"{store.folder} {name} {until}".encode()).hexdigest()
