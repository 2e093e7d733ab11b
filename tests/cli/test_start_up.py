"""A command does not wait for code that it will not use."""

import pytest


@pytest.mark.parametrize(
    ("args", "unused"),
    [
        (["--version"], ["relay_cli.projects"]),
        (["new", "Add retry logic", "--no-launch"], ["relay_cli.flows", "relay_cli.ui", "starlette", "jinja2"]),
        (["status", "--json"], ["relay_cli.config.repo", "relay_cli.proof.model", "relay_cli.forges"]),
        (["program", "list"], ["relay_cli.ui", "starlette", "jinja2"]),
    ],
)
def test_command_imports_no_other_feature(world, args, unused):
    process = world.spawn(*args, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in process.communicate()[0].splitlines()}
    assert process.returncode == 0 and "relay_cli.cli.app" in imported
    assert imported.isdisjoint(unused)
