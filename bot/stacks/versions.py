"""Which version of a language a room gets."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder

MAX_BOUNDS = 200  # characters
_PRE_RELEASE = re.compile(r"[0-9][-.]?(?:dev|alpha|beta|rc|ea|nightly|preview|[ab][0-9])")


@dataclass(frozen=True)
class Runtime:
    names: tuple[str, ...]  # in version managers and devcontainers
    files: tuple[str, ...]  # that hold its version and nothing else
    action: tuple[str, str]  # the action that installs it, and the input for the version
    usual: tuple[str, ...]  # the best first; all have an image on which apt still works
    tag: Callable[[str], str]  # the image's tag for a version as people write it, or ""

    def choose(self, folder: Folder, ci: Ci, bounds: str = "", pin: str = "") -> str:
        """Return the image tag: a pinned version, else one that CI or the devcontainer declares,
        else the best that `bounds` allows. It need not be in `usual`, but is never older."""
        oldest = min(self.usual, key=Version)
        for text in (*self._pins(folder, ci), pin):
            if (tag := self.tag(text)) and allows(bounds, tag):
                return max(tag, oldest, key=Version)
        in_bounds = re.findall(r"[0-9][0-9.]*", bounds[:MAX_BOUNDS])
        sources = (
            ci.inputs(*self.action),
            self._in_devcontainer(folder.root),
            self.usual,
            in_bounds,
        )
        for versions in sources:
            for tag in self._rank_tags(versions):
                if Version(tag) >= Version(oldest) and allows(bounds, tag):
                    return tag
        is_too_old = any(Version(tag) < Version(oldest) for tag in self._rank_tags(in_bounds))
        return oldest if is_too_old else self.usual[0]

    def _rank_tags(self, versions: Iterable[str]) -> list[str]:
        """Return the tags of `versions`: those in `usual` in its order, then the rest ascending.

        Pre-releases are left out, because their series may have no image yet.
        """
        tags = {self.tag(version) for version in versions if not _PRE_RELEASE.search(version)} - {
            ""
        }
        unlisted = sorted(tags.difference(self.usual), key=Version)
        return [*(tag for tag in self.usual if tag in tags), *unlisted]

    def caveats(self, folder: Folder, ci: Ci, chosen: str) -> list[str]:
        """A warning if a version file names another version, such as one too old for a room."""
        pinned = [tag for tag in map(self.tag, self._pins(folder, ci)) if tag]
        if not pinned or chosen in pinned:
            return []
        return [f"a version file names {pinned[0]}, but it is checked on {chosen}."]

    def _pins(self, folder: Folder, ci: Ci) -> Iterator[str]:
        """What version files say, the project's own before the repository's."""
        names = "|".join(self.names)
        action, name = self.action
        of_ci = [it for it in ci.inputs(action, f"{name}-file") if "version" in it]  # no manifest
        for place, files in ((folder, self.files), (folder.root, (*self.files, *of_ci))):
            yield from re.findall(r"^[^#\s]\S*", place.text(*files), re.MULTILINE)
            managed = place.text(".tool-versions", "mise.toml", ".mise.toml")
            yield from re.findall(rf"^(?:{names})[ \t=\"'\[]+([^\s\"']+)", managed, re.MULTILINE)

    def _in_devcontainer(self, root: Folder) -> list[str]:
        """The versions in a dev container, found by pattern as its JSON may have comments."""
        text = root.text(".devcontainer/devcontainer.json", ".devcontainer.json")
        names = "|".join(self.names)
        feature = rf'/(?:{names}):\d+"\s*:\s*\{{[^}}]{{0,200}}?"version"\s*:\s*"([^"]+)"'
        image = rf'"image"\s*:\s*"[^"]{{0,200}}?\b(?:{names}):(?:\d-(?=\d))?([^"]+)"'
        return [*re.findall(feature, text), *re.findall(image, text)]


def major_minor(text: str) -> str:
    match = re.match(r"(?:ruby-|cpython-|python|[v^~])?([0-9]{1,2}\.[0-9]{1,2})(?![0-9])", text)
    return match[1] if match else ""


def allows(bounds: str, tag: str) -> bool:
    """Whether a release in the series `tag` fits bounds as pip, Poetry, npm or Composer has them.

    Bounds that cannot be read allow everything.
    """
    if len(bounds) > MAX_BOUNDS:
        return True
    try:
        choices = [_specifiers(part) for part in re.split(r"\|\|?", bounds)]
    except InvalidSpecifier:
        return True
    exact = re.findall(rf"(?<![\d.]){re.escape(tag)}\.[0-9]+(?:\.[0-9]+)?", bounds)
    releases = (f"{tag}.0", f"{tag}.999", *exact)
    return any(choice.contains(release) for choice in choices for release in releases)


def _specifiers(bounds: str) -> SpecifierSet:
    bounds = re.sub(r"(\S+) +- +([0-9]+)\S*", r">=\1 <=\2.999", bounds)
    clauses = re.findall(r"([<>=!~^]*) *v?([0-9]+(?:\.[0-9]+)*(?:\.[*x])?)[.x*]*", bounds)
    return SpecifierSet(",".join(_clause(sign, version) for sign, version in clauses))


def _clause(sign: str, version: str) -> str:
    number = version.rstrip(".x*")
    parts = number.split(".")
    if sign == "^":
        return f">={number},=={parts[0]}.*"
    if sign == "~":
        return f">={number},=={'.'.join(parts[:2])}.*"
    if sign in ("", "=", "=="):
        return f"=={number}.*"
    if sign == "!=" and number != version:
        return f"!={number}.*"
    return sign + number
