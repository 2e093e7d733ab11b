"""Which packages, managers and commands Relay finds in a Node, Go or Rust repository."""

import json

import pytest

from relay_cli.ecosystems import cargo, go, node
from relay_cli.ecosystems.protocol import Files

TESTED = {"scripts": {"test": "jest"}}
WORKSPACE = {"workspaces": ["packages/*"]}
BUILT = {"name": "a", "main": "./dist/a.js", "scripts": {"build": "tsc", "test": "mocha"}}
CRATE = '[package]\nname = "a"\n'


def packages(ecosystem, files):
    texts = {path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()}
    return ecosystem.packages(Files(texts, lambda path: texts.get(path, "")))


def checks(ecosystem, files):
    return {
        package.folder: [*(each.run for each in package.linters), *package.checks]
        for package in packages(ecosystem, files)
    }


@pytest.mark.parametrize(
    ("fields", "files", "install", "test"),
    [
        ({}, {}, "npm install --no-save", "npm test"),
        ({}, {"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"),
        ({"packageManager": "pnpm@9.0.0"}, {"package-lock.json": ""}, "pnpm install --no-lockfile", "pnpm test"),
        ({}, {"yarn.lock": "# yarn lockfile v1"}, "yarn install --pure-lockfile", "yarn test"),
        ({}, {"yarn.lock": "__metadata:\n"}, "yarn install --immutable", "yarn test"),
        ({}, {"bun.lockb": "", "yarn.lock": ""}, "bun install --frozen-lockfile", "bun run test"),
        ({}, {"bunfig.toml": ""}, "bun install --no-save", "bun run test"),
    ],
)
def test_node_manager_is_the_one_that_the_repository_uses(fields, files, install, test):
    (package,) = packages(node, {"package.json": TESTED | {"dependencies": {"a": "1"}} | fields} | files)
    assert package.prepare[0].startswith(install) and package.checks == (test,)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"package.json": "\ufeff" + json.dumps(TESTED)}, {"": ["npm test"]}),
        ({"package.json": {"scripts": {"lint": "x", "test": "echo no test specified"}}}, {"": ["npm run lint"]}),
        ({"web/package.json": TESTED, "examples/a/package.json": TESTED, "esm/package.json": {}}, {"web": ["npm test"]}),
        (
            {"package.json": WORKSPACE | TESTED, "packages/a/package.json": TESTED, "packages/a/b/package.json": TESTED},
            {"": ["npm test", "npm test --workspaces --if-present"], "packages/a/b": ["npm test"]},
        ),
        (
            {"package.json": WORKSPACE | {"scripts": {"test": "turbo run test"}}, "packages/a/package.json": TESTED},
            {"": ["npm test"]},
        ),
        (
            {"package.json": WORKSPACE, "packages/a b/package.json": TESTED, "packages/c/package.json": {"scripts": {"test": "no test specified"}}},
            {"": ["npm run test --workspace 'packages/a b'"]},
        ),
        (
            {"package.json": {}, "pnpm-workspace.yaml": "packages:\r\n- libs/** # all\r\n- '!libs/old'\r\nx:\r\n- y\r\n", "libs/a/b/package.json": TESTED, "libs/old/package.json": TESTED},
            {"": ["pnpm --recursive test"], "libs/old": ["npm test"]},
        ),
        (
            {"package.json": {}, "pnpm-workspace.yaml": "packages:\n\t- libs/*\n\t\n  \t# more\n", "libs/a/package.json": TESTED},
            {"": ["pnpm --recursive test"]},
        ),
        ({"package.json": BUILT, "test/a.js": "require('..')"}, {"": ["npm run build && npm test"]}),
        ({"package.json": BUILT, "test/a.js": "import a from '../dist/a.js'"}, {"": ["npm run build && npm test"]}),
        ({"package.json": BUILT, "test/a.js": "import a from '../src/a'"}, {"": ["npm test"]}),
    ],
)  # fmt: skip
def test_node_checks_reach_every_package(files, expected):
    assert checks(node, files) == expected


def test_node_member_that_no_test_reaches_is_named():
    members = {"a": TESTED | {"dependencies": {"b": "*"}}, "b": {"name": "b"}, "c": {"name": "c"}}
    files = {f"packages/{name}/package.json": fields for name, fields in members.items()}
    assert packages(node, files | {"package.json": WORKSPACE})[0].untested == ("packages/c",)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"go.mod": "", "a/go.mod": "", "a/a_test.go": ""}, {"": ["go build -o /dev/null ./..."], "a": ["go test ./..."]}),
        (
            {"go.work": "use (\r\n\t./a // ours\r\n)\r\n", "a/go.mod": "", "a/a_test.go": "", "b/go.mod": "", "b/b_test.go": ""},
            {"a": ["go test ./..."], "b": ["GOWORK=off go test ./..."]},
        ),
    ],
)  # fmt: skip
def test_each_go_module_has_its_check(files, expected):
    assert checks(go, files) == expected


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        (CRATE, {"": ["cargo test"], "b": ["cargo test"]}),
        ('[workspace]\nmembers = ["*"]', {"": ["cargo test"]}),
        ('[workspace]\nmembers = ["b"]\ndefault-members = []', {"": ["cargo test --workspace"]}),
        (CRATE + '[workspace]\n[dependencies]\nb = { path = "./b" }', {"": ["cargo test --workspace"]}),
        (CRATE + '[workspace]\nmembers = ["*"]\nexclude = ["b"]', {"": ["cargo test"], "b": ["cargo test"]}),
    ],
)
def test_cargo_checks_reach_every_crate(root, expected):
    assert checks(cargo, {"Cargo.toml": root, "b/Cargo.toml": CRATE}) == expected


@pytest.mark.parametrize(
    ("ecosystem", "files", "expected"),
    [
        (node, {"package.json": TESTED}, ()),
        (go, {"go.mod": "module a\n"}, ()),
        (go, {"go.mod": "require (\n\tb v1.0.0\n)\n"}, ("go mod download",)),
        (go, {"go.mod": "require b v1.0.0\n", "vendor/modules.txt": ""}, ()),
        (cargo, {"Cargo.toml": CRATE}, ()),
        (cargo, {"Cargo.toml": '[dev-dependencies]\nb = "1"', "Cargo.lock": ""}, ("cargo fetch --locked",)),
    ],
)
def test_only_a_package_with_something_to_fetch_is_prepared(ecosystem, files, expected):
    assert packages(ecosystem, files)[0].prepare == expected


@pytest.mark.parametrize(
    "text",
    ["", "{", "[]", '{"scripts": 3, "workspaces": [4, "", "[", "a\\\\"], "main": {}}', "workspace = 3\ntarget = 1"],
)
def test_malformed_manifest_is_still_a_package(text):
    for ecosystem, name in ((node, "package.json"), (go, "go.mod"), (cargo, "Cargo.toml")):
        assert packages(ecosystem, {name: text, f"a/{name}": text})[0].folder == ""
