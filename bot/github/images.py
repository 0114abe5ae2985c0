"""Fetch the images that writers have attached to their texts."""

import html
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import httpx

from bot.core.model.brief import Attachment
from bot.errors import BadInput, FactoryError
from bot.github.client import TIMEOUT_SECONDS, Client, certificates
from bot.images import Image, media_type_of
from bot.scan.images import images_in

MAX_IMAGES = 8
MAX_BYTES = 3_500_000  # the models' APIs take 5 MB, in base64
MAX_PIXELS = 8_000  # on a side

_HOSTS = ("private-user-images.githubusercontent.com", "user-images.githubusercontent.com")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass
class Images:
    """For one job."""

    client: Client
    unseen: dict[str, str] = field(default_factory=dict)  # why, by address

    def fetch(self, attachments: Sequence[Attachment]) -> tuple[Image, ...]:
        found: list[Image] = []
        for attachment in attachments:
            try:
                if len(found) == MAX_IMAGES:
                    raise BadInput(f"an agent is shown at most {MAX_IMAGES} images")
                found.append(_checked(attachment.url, self._download(attachment)))
            except BadInput as problem:
                self.unseen[attachment.url] = str(problem)
            except FactoryError, httpx.HTTPError:
                self.unseen[attachment.url] = "GitHub did not serve it"
        return tuple(found)

    def _download(self, attachment: Attachment) -> bytes:
        """With no token: the address that GitHub puts in the page is signed."""
        url = self._signed_address(attachment)
        content = b""
        with httpx.stream("GET", url, timeout=TIMEOUT_SECONDS, verify=certificates()) as answer:
            for chunk in answer.raise_for_status().iter_bytes():
                content += chunk
                if len(content) > MAX_BYTES:
                    raise BadInput(f"it is over {MAX_BYTES / 1e6} MB")
        return content

    def _signed_address(self, attachment: Attachment) -> str:
        if uuid := _UUID.search(attachment.url):
            for source in re.findall(
                r'<img\b[^>]*?\ssrc="([^"]+)"', self.client.html_of(attachment.source)
            ):
                url = html.unescape(source)
                if uuid[0] in urlsplit(url).path and self._is_githubs(url):
                    return url
        raise BadInput("only an image that was uploaded to GitHub can be read")

    def _is_githubs(self, url: str) -> bool:
        address, api = urlsplit(url), urlsplit(self.client.root)
        is_the_servers = (address.scheme, address.netloc) == (api.scheme, api.netloc)
        return is_the_servers or (address.scheme == "https" and address.netloc in _HOSTS)


def _checked(url: str, content: bytes) -> Image:
    if not (media_type := media_type_of(content)):
        raise BadInput("it is no PNG, JPEG, GIF or WebP")
    is_png = media_type == "image/png" and len(content) >= 24
    if is_png and max(struct.unpack(">II", content[16:24])) > MAX_PIXELS:
        raise BadInput(f"it is over {MAX_PIXELS:,} pixels on a side")
    return Image(url, media_type, content)


def attachments_in(text: str, source: str, about: int) -> tuple[Attachment, ...]:
    """`source` is the REST path of what holds `text`."""
    return tuple(Attachment(url=url, source=source, about=about) for url in images_in(text))
