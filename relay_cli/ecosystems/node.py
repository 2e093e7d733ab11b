"""Node: npm, pnpm, Yarn and Bun as package managers."""

from collections.abc import Mapping
from pathlib import Path

from relay_cli.ecosystems.node_packages import packages as packages
from relay_cli.ecosystems.protocol import Activation, Package

name = "node"
suffixes: tuple[str, ...] = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", ".vue", ".svelte")
tools: tuple[str, ...] = ("npm", "npx", "pnpm", "yarn", "bun", "bunx", "node", "jest", "vitest", "mocha")


def is_provided(package: Package, checkout: Path, env: Mapping[str, str]) -> bool:
    return False  # whoever provides Node itself, the packages go in the checkout


def prepare_variables(package: Package, checkout: Path) -> Mapping[str, str]:
    return {
        "NODE_ENV": "development",  # under "production" the test runner would be left out
        "COREPACK_ENABLE_AUTO_PIN": "0",  # it would write to package.json
        "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
        **({"npm_config_confirm_modules_purge": "false"} if package.manager == "pnpm" else {}),
    }


def activate(package: Package, checkout: Path) -> Activation:
    return Activation()  # Node and its managers find node_modules by themselves
