"""Maven and Gradle."""

import re
from dataclasses import replace

from bot.stacks.ci import Ci
from bot.stacks.folder import Folder
from bot.stacks.stack import Stack
from bot.stacks.versions import Runtime

MANIFESTS = r"pom\.xml|(build|settings)\.gradle(\.kts)?"

_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "gradle/libs.versions.toml")
_RELEASE = re.compile(
    r"<(?:java\.version|maven\.compiler\.(?:release|source)|release)>(?:1\.)?([0-9]{1,2})<"
    r"|JavaVersion\.VERSION_(?:1_)?([0-9]{1,2})\b"
)
_TOOLCHAIN = re.compile(r"(?:JavaLanguageVersion\.of|jvmToolchain)\(([0-9]{1,2})\)")
# The first Gradle that runs on each Java.
_GRADLE_FOR_JAVA = {17: (7, 3), 21: (8, 5), 25: (9, 1)}


def _tag(text: str) -> str:
    match = re.match(r"(?:[a-z]+-)*(?:1\.)?([0-9]{1,2})(?![0-9])", text)
    return match[1] if match else ""


_JAVA = Runtime(
    ("java",),
    (".java-version",),
    ("setup-java", "java-version"),
    ("21", "17", "25", "11", "8"),
    _tag,
)


def find(folder: Folder, ci: Ci) -> Stack:
    is_maven = folder.has("pom.xml") and (ci.mentions("mvn") or not ci.mentions("gradle"))
    build = folder.text("pom.xml") if is_maven else folder.text(*_GRADLE_FILES)
    release = max((int(pom or gradle) for pom, gradle in _RELEASE.findall(build)), default=8)
    toolchain = _TOOLCHAIN.search(build)
    bounds = f">={release}" if is_maven else f">={release} {_limit_of_gradle(folder)}"
    version = _JAVA.choose(folder, ci, bounds, toolchain[1] if toolchain else "")
    if is_maven:
        run = "./mvnw -B" if folder.has("mvnw") else "mvn -B"
        stack = Stack("Maven", f"maven:3-eclipse-temurin-{version}", members=("*",))
        setup, tests, without_tests = "package -DskipTests", "verify", "verify -DskipTests"
    else:
        run = "./gradlew --no-daemon" if folder.has("gradlew") else "gradle --no-daemon"
        stack = Stack("Gradle", f"gradle:jdk{version}", members=("*",))
        setup, tests, without_tests = "assemble", "check", "check -x test"
    if "com.android" in build:
        return replace(stack, gaps=("it needs the Android SDK, which the image lacks.",))
    stack = replace(stack, setup=(f"{run} {setup}",))
    if "testcontainers" in build:
        gap = (
            "its tests are left out, because Testcontainers needs Docker, which a room lacks. "
            f"If they skip themselves without it, use the check `{run} {tests}`."
        )
        return replace(stack, checks=(f"{run} {without_tests}",), gaps=(gap,))
    return replace(stack, tests=(f"{run} {tests}",))


def _limit_of_gradle(folder: Folder) -> str:
    """The bound that the wrapper's version sets on Java's."""
    wrapper = folder.text("gradle/wrapper/gradle-wrapper.properties")
    if gradle := re.search(r"gradle-([0-9]{1,2})\.([0-9]{1,2})", wrapper):
        for java, first in _GRADLE_FOR_JAVA.items():
            if (int(gradle[1]), int(gradle[2])) < first:
                return f"<{java}"
    return ""
