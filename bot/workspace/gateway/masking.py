"""Blanks out secrets that a server repeats in its answer. No I/O of its own."""

import json
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from urllib.parse import quote

MIN_LENGTH = 8  # anything shorter turns up in packages by chance, which blanking would break


class Mask:
    """Each secret becomes as many stars as it has bytes, so `Content-Length` stays true."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            spelling.encode()
            for secret in secrets
            if len(secret) >= MIN_LENGTH
            for spelling in _spellings(secret)
        }
        self._spellings = sorted(spellings, key=len, reverse=True)

    def __call__(self, data: bytes) -> bytes:
        for spelling in self._spellings:
            data = data.replace(spelling, b"*" * len(spelling))
        return data

    async def stream(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        """The end of each chunk waits for the next, as a secret may lie across the two."""
        overlap, held = max(map(len, self._spellings), default=0), b""
        async for chunk in chunks:
            data = self(held + chunk)
            cut = max(0, len(data) - overlap)
            held = data[cut:]
            yield data[:cut]
        yield held


def _spellings(secret: str) -> tuple[str, ...]:
    in_json = json.dumps(secret)[1:-1]
    return secret, quote(secret), quote(secret, safe=""), in_json, in_json.replace("/", r"\/")
