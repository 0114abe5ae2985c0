"""Go modules."""

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder
from bot.stacks.stack import Stack, Toolchain

# The `go` line of go.mod is a minimum, and the image refuses to fetch another toolchain.
_IMAGE = "golang:1"
# Debian's Go then fetches the version that go.mod asks for.
_TOOLCHAIN = Toolchain(("golang",), ("go env -w GOTOOLCHAIN=auto",))


def find(folder: Folder, ci: Ci) -> Stack:
    checks, gaps = ["go vet ./..."], []
    if ci.mentions(r"\bgofmt\b|\bgo fmt\b") and not folder.has_folder("vendor"):
        checks.insert(0, "! gofmt -l . | grep .")
    if ci.mentions("golangci") or folder.glob(".golangci.*"):
        gaps.append("golangci-lint is left out, because it must be built for the image's Go.")
    return Stack(
        "go",
        _IMAGE,
        setup=("go mod download",),
        checks=checks,
        tests=("go test ./...",),
        toolchain=_TOOLCHAIN,
        gaps=gaps,
    )
