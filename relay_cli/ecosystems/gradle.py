"""Gradle: a build, with its subprojects."""

import posixpath

from relay_cli.ecosystems import jvm
from relay_cli.ecosystems.folders import outermost
from relay_cli.ecosystems.protocol import Ecosystem, Files, Package, join


def packages(files: Files) -> list[Package]:
    folders = outermost(folder for folder in files.folders_with(*jvm.GRADLE_FILES) if jvm.prefers_gradle(files, folder))
    return [_package(files, folder) for folder in folders if jvm.has_tests(files, folder)]


def _package(files: Files, folder: str) -> Package:
    # A daemon that was started elsewhere would run the tests outside the check's sandbox and limits.
    gradle = f"{jvm.program(files, folder, 'gradlew', 'gradle')} --no-daemon"
    below = sorted(files.below(folder))
    scripts = [path for path in below if posixpath.basename(path) in jvm.GRADLE_FILES]
    catalogs = [path for path in below if path.endswith(".versions.toml")]
    # A subproject needs no script of its own.
    projects = {*map(posixpath.dirname, scripts), *(path.partition("/src/")[0] for path in below if "/src/" in path)}
    is_multiplatform = any("src/commonTest/" in path for path in below)
    is_android = any(path.endswith("/AndroidManifest.xml") for path in below)
    return Package(
        ecosystem="gradle",
        folder=folder,
        manager="gradle",
        checks=(f"{gradle} {'allTests' if is_multiplatform else 'test'}",),
        prepare=() if is_multiplatform or is_android else (f"{gradle} --quiet testClasses",),
        manifests=tuple(join(folder, path) for path in (*scripts, *catalogs)),
        outputs=tuple(join(project, made) for project in sorted(projects) for made in ("build", ".gradle", ".kotlin")),
    )


ECOSYSTEM = Ecosystem("gradle", jvm.SUFFIXES, ("gradle", "gradlew"), packages)
