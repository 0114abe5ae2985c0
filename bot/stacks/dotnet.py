""".NET solutions and projects."""

import re
import shlex

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder
from bot.stacks.stack import Stack
from bot.stacks.versions import Runtime, major_minor

MANIFESTS = r".+\.(slnx?|[cf]sproj)"
MAX_PROJECT_FILES = 50

_DOTNET = Runtime(
    ("dotnet",), (), ("setup-dotnet", "dotnet-version"), ("10.0", "9.0", "8.0"), major_minor
)


def find(folder: Folder, ci: Ci) -> Stack:
    files = [file for file in folder.files if file.endswith(("sproj", ".props"))]
    projects = folder.text(*files[:MAX_PROJECT_FILES])
    targets = sorted(set(re.findall(r"[>;]net([0-9]{1,2})\.0[<;]", projects)), key=int)
    sdk = (folder.json("global.json") or folder.root.json("global.json"))["sdk"]["version"].text
    version = _DOTNET.choose(folder, ci, pin=sdk or (f"{targets[-1]}.0" if targets else ""))
    image = f"mcr.microsoft.com/dotnet/sdk:{version}"
    entries = folder.glob("*.slnx") or folder.glob("*.sln") or folder.glob("*.[cf]sproj")
    if len(entries) != 1 or re.search(r"net[0-9.]+-(windows|android|ios)", projects):
        gap = "it has several solutions, or targets a platform other than Linux."
        return Stack("dotnet", image, members=("*",), gaps=(gap,))
    entry = shlex.quote(entries[0])
    checks = [f"dotnet build {entry} --no-restore"]
    if ci.mentions("dotnet format"):
        checks.insert(0, f"dotnet format {entry} --no-restore --verify-no-changes")
    tests = []
    if re.search(r"Microsoft\.NET\.Test\.Sdk|xunit|NUnit|MSTest", projects):
        # The image has only its own version's runtime.
        framework = f" --framework net{version}" if "<TargetFrameworks" in projects else ""
        is_alone = len(folder.glob("*.sln*", "*.[cf]sproj")) == 1
        target = "" if is_alone else f" {entry}"  # the newer test runner takes no such argument
        tests = [f"DOTNET_ROLL_FORWARD=Major dotnet test{target} --no-restore{framework}"]
    setup = (f"dotnet restore {entry}",)
    return Stack("dotnet", image, setup=setup, checks=checks, tests=tests, members=("*",))
