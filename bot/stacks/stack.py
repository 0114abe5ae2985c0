"""What the rules of an ecosystem find for one project."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Toolchain:
    """How to get a language's tools into the image of another language."""

    packages: Sequence[str]
    setup: Sequence[str] = ()


@dataclass(frozen=True)
class Stack:
    """Its commands run in the project's folder."""

    manager: str
    image: str  # a Docker image that has the language's tools
    tools: Sequence[str] = ()  # commands that install a package manager in the home folder
    setup: Sequence[str] = ()
    checks: Sequence[str] = ()  # format, lint, types and build
    tests: Sequence[str] = ()
    packages: Sequence[str] = ()  # what its own image lacks
    toolchain: Toolchain | None = None  # None if only its own image will do
    members: Sequence[str] = ()  # globs of the projects below it that its commands cover
    gaps: Sequence[str] = ()  # what was left out, and why
    caveats: Sequence[str] = ()  # how its checks differ from those of its CI
