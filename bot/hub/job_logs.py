"""The logs of jobs, which GitHub serves from another address for a minute."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from bot.hub import payloads
from bot.hub.access import Visit
from bot.hub.bare import write_atomically
from bot.hub.refusals import not_found
from bot.hub.store import Store

LINK_SECONDS = 60


def write(store: Store, job_id: int, log: str) -> None:
    stamp = str(payloads.timestamp(store.now())).replace("Z", ".0000000Z")
    lines = log.removesuffix("\n").split("\n") if log else []
    text = "".join(f"{stamp} {line}\n" for line in lines)
    write_atomically(_file(store, job_id), text.encode(errors="replace"))


def link(visit: Visit, job_id: int) -> str:
    """A job has a log once it has ended."""
    visit.need_read("actions")
    store = visit.store
    if not any(it.id == job_id and it.run_id and it.conclusion for it in visit.repo.check_runs):
        raise not_found()
    return f"{store.url}/_logs/{job_id}/{int(store.now().timestamp()) + LINK_SECONDS}"


def route(store: Store) -> Route:
    def download(request: Request) -> Response:
        file = _file(store, request.path_params["job"])
        if store.now().timestamp() > request.path_params["expiry"] or not file.exists():
            return PlainTextResponse("This link is not valid, or has expired.", 403)
        return PlainTextResponse(file.read_bytes())

    return Route("/_logs/{job:int}/{expiry:int}", download)


def _file(store: Store, job_id: int) -> Path:
    return store.folder / "job-logs" / f"{job_id}.txt"
