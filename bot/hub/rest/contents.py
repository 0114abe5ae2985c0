"""Files and folders at a commit."""

import base64
import posixpath
from dataclasses import dataclass
from urllib.parse import quote

from bot.frozen import Frozen
from bot.git import is_object_id
from bot.hub import payloads
from bot.hub.access import Visit
from bot.hub.api import Answer
from bot.hub.bare import HEADS, TAGS, TreeEntry
from bot.hub.refusals import Json, Refusal, not_found, not_implemented
from bot.hub.rest.routing import Call, Routes

routes = Routes()

MAX_INLINE_BYTES = 1024 * 1024
MAX_LISTED = 1000

_TYPES = {"040000": "dir", "120000": "symlink", "160000": "submodule"}  # by git's file mode


class Revision(Frozen):
    ref: str = ""


@routes("GET", "/contents/{path:path}")
def get_contents(call: Call) -> Answer:
    visit, path = call.visit, call.text("path").strip("/")
    visit.need_read("contents")
    tree = _Tree.at(visit, call.query(Revision).ref or visit.repo.default_branch)
    entry = tree.entry(path)
    if entry is None:
        raise not_found()
    if _type(entry) == "submodule":
        raise not_implemented("submodules")
    if _type(entry) == "dir":
        entries = visit.bare.entries(entry.sha)[:MAX_LISTED]
        return Answer([tree.view(posixpath.join(path, it.name), it) for it in entries])
    if _type(entry) == "symlink":
        target = tree.read(path).decode(errors="replace")
        aim = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        linked = tree.entry(aim)
        if linked is None or _type(linked) != "file":
            return Answer(tree.view(path, entry) | {"target": target})
        path, entry = aim, linked
    if entry.size > MAX_INLINE_BYTES:
        return Answer(tree.view(path, entry) | {"encoding": "none", "content": ""})
    # GitHub breaks the text into lines, which a strict decoder does not expect.
    content = base64.encodebytes(tree.read(path)).decode()
    return Answer(tree.view(path, entry) | {"encoding": "base64", "content": content})


def _type(entry: TreeEntry) -> str:
    return _TYPES.get(entry.mode, "file")


@dataclass(frozen=True)
class _Tree:
    visit: Visit
    ref: str
    root: TreeEntry

    @classmethod
    def at(cls, visit: Visit, ref: str) -> _Tree:
        bare = visit.bare
        tips = (bare.tip(prefix + ref) for prefix in ("", "refs/", HEADS, TAGS))
        tip = ref if is_object_id(ref) else next(filter(None, tips), None)
        if tip and (root := bare.lookup(tip, "")):
            return cls(visit, ref, TreeEntry("", "040000", root.kind, root.sha, 0))
        if not bare.refs(HEADS):
            raise Refusal(404, "This repository is empty.")
        raise Refusal(404, f"No commit found for the ref {ref}")

    def entry(self, path: str) -> TreeEntry | None:
        if not path:
            return self.root
        found: TreeEntry | None = self.root
        for name in path.split("/"):
            inside = self.visit.bare.entries(found.sha) if found and found.kind == "tree" else ()
            found = next((it for it in inside if it.name == name), None)
        return found

    def read(self, path: str) -> bytes:
        blob = self.visit.bare.lookup(self.root.sha, path)
        if blob is None:
            raise not_found()
        return blob.content

    def view(self, path: str, entry: TreeEntry) -> Json:
        api, web = payloads.api_url(self.visit), payloads.web_url(self.visit)
        place = quote(f"{self.ref}/{path}")
        links = {
            "self": f"{api}/contents/{quote(path)}?ref={quote(self.ref)}",
            "git": f"{api}/git/{entry.kind}s/{entry.sha}",
            "html": f"{web}/{entry.kind}/{place}",
        }
        return {
            "type": _type(entry),
            "name": entry.name,
            "path": path,
            "sha": entry.sha,
            "size": entry.size,
            "url": links["self"],
            "git_url": links["git"],
            "html_url": links["html"],
            "download_url": f"{web}/raw/{place}" if entry.kind == "blob" else None,
            "_links": links,
        }
