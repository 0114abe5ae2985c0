"""Cargo packages and workspaces."""

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder
from bot.stacks.stack import Stack, Toolchain

_IMAGE = "rust:1"  # its rustup fetches what rust-toolchain.toml names
_SCOPES = ("--all-targets", "--all-features", "--tests")


def find(folder: Folder, ci: Ci) -> Stack:
    locked = " --locked" if folder.has("Cargo.lock") else ""
    lines = [command.line for command in ci.commands(folder) if "+nightly" not in command.words]
    components, checks = [], []
    if any("cargo fmt" in line for line in lines):
        components.append("rustfmt")
        checks.append("cargo fmt --all --check")
    if clippy := [line for line in lines if "cargo clippy" in line]:
        denies = any(flag in clippy[0] for flag in ("-D warnings", "-Dwarnings", "--deny warnings"))
        components.append("clippy")
        scope = "".join(f" {it}" for it in clippy[0].split() if it in _SCOPES)
        strictly = " -- -D warnings" if denies else ""
        checks.append(f"cargo clippy --workspace{locked}{scope}{strictly}")
    setup = [f"rustup component add {' '.join(components)}"] if components else []
    return Stack(
        "cargo",
        _IMAGE,
        # rustup keeps its toolchains in the home folder, and a room starts with an empty one.
        tools=("cargo --version || rustup default stable",),
        setup=(*setup, f"cargo fetch{locked}"),
        checks=checks,
        tests=(f"cargo test --workspace{locked}",),
        toolchain=Toolchain(("rustup", "gcc", "libc6-dev")),
        members=("*",) if folder.toml("Cargo.toml")["workspace"] else (),
    )
