"""Maven: a project, with its modules."""

import posixpath
import re

from relay_cli.ecosystems import jvm
from relay_cli.ecosystems.protocol import Ecosystem, Files, Package, join


def packages(files: Files) -> list[Package]:
    found: list[Package] = []
    for folder in files.folders_with("pom.xml"):
        is_module = any(join(folder, "pom.xml") in package.manifests for package in found)
        if not (is_module or jvm.prefers_gradle(files, folder)):
            found.append(_package(files, folder))
    return [package for package in found if jvm.has_tests(files, package.folder)]


def _package(files: Files, folder: str) -> Package:
    maven = f"{jvm.program(files, folder, 'mvnw', 'mvn')} --batch-mode"
    poms = _with_modules(files, join(folder, "pom.xml"))
    return Package(
        ecosystem="maven",
        folder=folder,
        manager="mvn",
        checks=(f"{maven} test",),
        prepare=(f"{maven} --quiet -DskipTests test",),  # dependency:go-offline fails where modules use each other
        manifests=tuple(poms),
        outputs=tuple(posixpath.relpath(f"/{posixpath.dirname(pom)}/target", f"/{folder}") for pom in poms),
    )


def _with_modules(files: Files, first: str) -> list[str]:
    poms = [first]
    for pom in poms:
        text = re.sub(r"(?s)<!--.*?-->", "", files.read(pom))
        for module in re.findall(r"<(?:module|subproject)>\s*([^<]*?)\s*</", text):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(pom), module))
            path = path if path.endswith(".xml") else join(path, "pom.xml")
            if path in files.paths and path not in poms:
                poms.append(path)
    return poms


ECOSYSTEM = Ecosystem("maven", jvm.SUFFIXES, ("mvn", "mvnw"), packages)
