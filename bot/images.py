"""An image that a model is shown."""

import re
from base64 import b64encode
from dataclasses import dataclass
from typing import Literal

MediaType = Literal["image/png", "image/jpeg", "image/gif", "image/webp"]

_BEGINNINGS: dict[MediaType, bytes] = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


@dataclass(frozen=True)
class Image:
    name: str  # by which a text refers to it
    media_type: MediaType
    content: bytes

    @property
    def base64(self) -> str:
        return b64encode(self.content).decode()


def media_type_of(content: bytes) -> MediaType | None:
    return next(
        (name for name, it in _BEGINNINGS.items() if re.match(it, content, re.DOTALL)), None
    )
