"""Go: modules and workspaces."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from relay_cli.ecosystems import ci
from relay_cli.ecosystems.ci import choosing
from relay_cli.ecosystems.protocol import Activation, Ecosystem, Files, Package, join

_LINTERS = ("go vet", "go fmt", "gofmt", "gofumpt", "goimports", "golangci-lint", "staticcheck", "revive")


def packages(files: Files) -> list[Package]:
    return [_package(files, folder) for folder in files.folders_with("go.mod")]


def _package(files: Files, folder: str) -> Package:
    manifest = files.read(join(folder, "go.mod")).removeprefix("\ufeff")
    below = files.below(folder)
    nested = tuple(path.removesuffix("go.mod") for path in below if path.endswith("/go.mod"))
    has_tests = any(path.endswith("_test.go") and not path.startswith(nested) for path in below)
    works = (posixpath.normpath(above / "go.work") for above in (Path(folder), *Path(folder).parents))
    work = next((path for path in works if path in files.paths), None)
    # Go refuses to work on a module that the go.work above it leaves out.
    go = "GOWORK=off go" if work and posixpath.normpath(folder) not in _used(work, files.read(work)) else "go"
    downloads = directives(manifest, "require") and "vendor/modules.txt" not in below
    steps = ci.in_package(files, folder, "go.mod")
    followed = choosing.whole_suite(files, steps, folder, "go test") if has_tests and go == "go" else None
    usual = f"{go} test ./..." if has_tests else f"{go} build -o /dev/null ./..."
    return Package(
        ecosystem="go",
        folder=folder,
        manager="go",
        checks=(followed if followed and "./..." in followed else usual,),
        prepare=(f"{go} mod download",) if downloads else (),
        manifests=tuple(p for p in (join(folder, "go.mod"), join(folder, "go.sum"), work) if p and p in files.paths),
        names=tuple(directives(manifest, "module")),
        outputs=("go.work.sum",) if work == join(folder, "go.work") else (),
        untested=(*(() if has_tests else (folder,)), *_left_out(files, folder, nested)),
        linters=tuple(choosing.plain_linters(files, steps, folder, _LINTERS)),
        follows_ci=bool(followed),
    )


def _left_out(files: Files, folder: str, nested: Sequence[str]) -> list[str]:
    """Modules inside this one that are samples, which `./...` does not enter."""
    return sorted({join(folder, inner.rstrip("/")) for inner in nested} - set(files.folders_with("go.mod")))


def directives(text: str, verb: str) -> list[str]:
    """What follows a verb in a go.mod or go.work, alone or in a block."""
    text = re.sub(r'//.*|["`]', "", text.removeprefix("\ufeff"))
    found = re.findall(rf"(?m)^\s*{verb}\b\s*(?:\(([^)]*)\)|(.*))", text)
    return [line.strip() for block, single in found for line in (block or single).splitlines() if line.strip()]


def _used(work: str, text: str) -> list[str]:
    return [posixpath.normpath(posixpath.join(posixpath.dirname(work), use)) for use in directives(text, "use")]


def activate(package: Package, checkout: Path) -> Activation:
    """Go looks upward for a go.work, and one above the checkout names another checkout's modules."""
    has_own = any(Path(path).name == "go.work" for path in package.manifests) or (checkout / "go.work").exists()
    is_below_one = any((folder / "go.work").exists() for folder in checkout.resolve().parents)
    return Activation(variables={"GOWORK": "off"} if is_below_one and not has_own else {})


ECOSYSTEM = Ecosystem(
    "go",
    (".go",),
    ("go", "gotestsum"),
    packages,
    prepare_variables=lambda *place: activate(*place).variables,
    activate=activate,
)
