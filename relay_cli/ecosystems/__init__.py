"""Languages and their tools, each a `protocol.Ecosystem`."""

from relay_cli.ecosystems import cargo, cmake, dotnet, go, gradle, maven, node, php, python, ruby
from relay_cli.ecosystems.protocol import Ecosystem, Package

ALL: tuple[Ecosystem, ...] = tuple(
    module.ECOSYSTEM for module in (python, node, go, cargo, maven, gradle, cmake, ruby, php, dotnet)
)


def of(package: Package) -> Ecosystem:
    return next(ecosystem for ecosystem in ALL if ecosystem.name == package.ecosystem)
