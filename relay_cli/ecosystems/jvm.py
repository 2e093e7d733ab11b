"""What Maven and Gradle share: where tests are, the wrapper script, and which of the two builds a folder."""

import posixpath
import re

from relay_cli.ecosystems.protocol import Files, join

SUFFIXES = (".java", ".kt", ".scala")
GRADLE_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_TEST_SOURCE = re.compile(r"(^|/)(tests?|\w+Test)/.*\.(java|kt|scala|groovy)$")


def has_tests(files: Files, folder: str) -> bool:
    return any(map(_TEST_SOURCE.search, files.below(folder)))


def program(files: Files, folder: str, wrapper: str, installed: str) -> str:
    """The repository's own wrapper script, here or above, which fetches the version of the tool that it needs."""
    above = folder
    while join(above, wrapper) not in files.paths:
        if not above:
            return installed
        above = posixpath.dirname(above)
    return f"./{wrapper}" if above == folder else posixpath.relpath(f"/{join(above, wrapper)}", f"/{folder}")


def prefers_gradle(files: Files, folder: str) -> bool:
    """Some repositories keep both builds. The one with a wrapper is the one in use."""
    pom, maven, gradle = (join(folder, name) in files.paths for name in ("pom.xml", "mvnw", "gradlew"))
    return any(join(folder, name) in files.paths for name in GRADLE_FILES) and (not pom or (gradle and not maven))
