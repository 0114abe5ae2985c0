"""Which of a repository's files say what gets installed."""

import re

_LOCK = re.compile(
    r"""(.*/)?(
        [^/]*[.-]lock(b|file|\.json|\.ya?ml|\.toml|\.hcl)? | lock | pylock\.[^/]+\.toml
      | npm-shrinkwrap\.json | go\.(work\.)?sum | Package\.resolved
    )""",
    re.VERBOSE,
)
_MANIFEST = re.compile(
    r"""(.*/)?(
        pyproject\.toml | setup\.(py|cfg) | Pipfile | tox\.(ini|toml) | noxfile\.py
      | (uv|pdm|poetry|hatch|pixi)\.toml | environment\.ya?ml | pip\.conf
      | [^/]*(requirements|constraints)[^/]*\.(txt|in|pip) | (requirements|reqs)/.+
      | package\.json | pnpm-workspace\.yaml | \.pnpmfile\.[cm]js | \.npmrc | \.yarnrc(\.yml)?
      | bunfig\.toml | deno\.jsonc? | patches/.+
      | go\.(mod|work) | Cargo\.toml | rust-toolchain(\.toml)?
      | pom\.xml | [^/]+\.gradle(\.kts)? | gradle\.properties | [^/]+\.versions\.toml | [^/]+\.sbt
      | (gradle|maven)-wrapper\.properties
      | Gemfile | [^/]+\.gemspec | composer\.json | mix\.exs | pubspec\.yaml | Package\.swift
      | [^/]+\.(csproj|fsproj|vbproj|props|slnx?) | global\.json | [Nn]u[Gg]et\.[Cc]onfig
      | CMakeLists\.txt | [^/]+\.cmake | vcpkg\.json | conanfile\.(py|txt)
      | \.(python|node|ruby|java)-version | \.nvmrc | \.tool-versions | \.?mise\.toml
      | \.pre-commit-config\.yaml | \.gitmodules
    )""",
    re.VERBOSE,
)


def is_lock_file(path: str) -> bool:
    return bool(_LOCK.fullmatch(path))


def is_dependency_file(path: str) -> bool:
    """A manifest, a lock file, or a setting of the tool that reads them."""
    return is_lock_file(path) or bool(_MANIFEST.fullmatch(path))
