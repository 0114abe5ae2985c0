"""CMake."""

import re

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder
from bot.stacks.stack import Stack, Toolchain

# Debian's compiler, which is older than that of the image `gcc`, and so has fewer new warnings.
_IMAGE = "buildpack-deps:bookworm"
_BUILD = "~/build"  # outside the worktree, where no pattern needs to ignore it


def find(folder: Folder, ci: Ci) -> Stack:
    lists = folder.text("CMakeLists.txt", *folder.glob("*/CMakeLists.txt"))
    if folder.has("vcpkg.json", "conanfile.txt", "conanfile.py"):
        gap = "its dependencies come from vcpkg or Conan, which the image lacks."
        return Stack("CMake", _IMAGE, members=("*",), gaps=(gap,))
    build = "-".join([_BUILD, *re.findall(r"\w+", folder.path)])
    switches = re.findall(r"option\( *(\w*BUILD_TEST(?:S|ING)?|\w+_TESTS?) ", lists, re.IGNORECASE)
    options = "".join(f" -D{name}=ON" for name in switches[:1])
    compile_all = f'cmake --build {build} --parallel "$(nproc)"'
    tests = []
    if re.search(r"enable_testing|include *\( *CTest", lists, re.IGNORECASE):
        tests = [f"{compile_all} && ctest --test-dir {build} --output-on-failure --no-tests=error"]
    gaps = []
    if re.search(r"(_FLAGS|compile_options).*-Werror\b", lists):
        gaps = ["warnings are errors, so it may need the very compiler that its CI has."]
    return Stack(
        "CMake",
        _IMAGE,
        setup=(f"cmake -S . -B {build}{options}",),
        checks=() if tests else (compile_all,),
        tests=tests,
        packages=("cmake",),
        toolchain=Toolchain(("g++", "make")),
        members=("*",),
        gaps=gaps,
    )
