"""An image registry on loopback that demands basic authentication for every request."""

import hashlib
import json
import secrets
from http.server import ThreadingHTTPServer

from tests.support.registry import ADDRESS, Registry

_MEDIA_TYPE = "application/vnd.docker"
_MANIFEST_TYPE = f"{_MEDIA_TYPE}.distribution.manifest.v2+json"


class ImageRegistry(Registry):
    """It speaks plain HTTP, which Docker accepts from a loopback address."""

    finish_request = ThreadingHTTPServer.finish_request

    def __init__(self, directory):
        super().__init__(directory, ADDRESS)
        self.entry["kind"] = "images"
        self.pages["/v2/"] = 200, {}, b"{}"

    def answer(self, request):
        if request.login != self.accepts:
            headers = {
                "WWW-Authenticate": 'Basic realm="images"',
                "Content-Type": "application/json",
            }
            error = {"code": "UNAUTHORIZED", "message": "authentication required"}
            return 401, headers, json.dumps({"errors": [error]}).encode()
        return self.pages.get(request.target, (404, {}, b""))

    def publish_image(self, repository, layer, architecture):
        """Return the name of a new image. `layer` is an uncompressed tar archive."""
        tag = secrets.token_hex(4)
        descriptor = self._add_blob(repository, "image.rootfs.diff.tar", layer)
        config = {
            "os": "linux",
            "architecture": architecture,
            "config": {"Labels": {"tag": tag}},
            "rootfs": {"type": "layers", "diff_ids": [descriptor["digest"]]},
        }
        encoded_config = json.dumps(config).encode()
        manifest = {
            "schemaVersion": 2,
            "mediaType": _MANIFEST_TYPE,
            "config": self._add_blob(repository, "container.image.v1+json", encoded_config),
            "layers": [descriptor],
        }
        content = json.dumps(manifest).encode()
        digest = _compute_digest(content)
        headers = {"Content-Type": _MANIFEST_TYPE, "Docker-Content-Digest": digest}
        for reference in (tag, digest):
            self.pages[f"/v2/{repository}/manifests/{reference}"] = 200, headers, content
        return f"{self.host}/{repository}:{tag}"

    def _add_blob(self, repository, media_type, content):
        digest = _compute_digest(content)
        self.pages[f"/v2/{repository}/blobs/{digest}"] = 200, {}, content
        return {"mediaType": f"{_MEDIA_TYPE}.{media_type}", "digest": digest, "size": len(content)}


def _compute_digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
