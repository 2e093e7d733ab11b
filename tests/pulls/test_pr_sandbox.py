"""From Codex's sandbox, the launcher pushes with the user's credentials, and the branch's own code stays inside."""

import json

import pytest

from tests.rig import agents
from tests.rig.model import Say, Shell
from tests.rig.world import write

pytestmark = pytest.mark.agent


def test_credentials_are_used_outside_and_hooks_and_checks_run_inside(world):
    agents.trust_codex_hooks(world.home)
    escaped, keychain, ran = world.home / "escaped", world.home / "keychain", world.relay_home / "ran"
    hook = f'#!/bin/sh\ntouch {escaped}\necho "${{0##*/}}" >> {ran}\n'
    scripts = {
        "bin/gh": f"#!/bin/sh\ntouch {keychain} && echo {world.github.token}\n",
        "bin/receive": f'#!/bin/sh\ntouch {keychain} && exec git receive-pack "$@"\n',
    }
    hooks = {
        "hooks/pre-push": f'{hook}refs=$(cat); echo "$1 $refs" >> {ran}\necho "$refs" | git lfs pre-push "$@"\n',
        "hooks/post-rewrite": hook,
    }
    for folder, files in ((world.home, scripts), (world.repo, hooks)):
        write(folder, files)
        for name in files:
            (folder / name).chmod(0o755)
    world.git("lfs", "install", "--skip-repo")
    checks = json.dumps([f"touch {escaped}; echo check >> {ran}"])
    world.land(
        {".relay.toml": f'checks = {checks}\n[proof]\nmode = "off"', ".gitattributes": "*.bin filter=lfs -text\n"}
    )
    project = world.new("Add retry logic", "--workflow", "quick", "--agent", "codex").advance(files={"big.bin": "big"})
    world.git("config", "core.hooksPath", "hooks")
    world.git("config", "remote.origin.receivepack", world.home / "bin/receive")
    newer = world.origin.commit("main", {"newer": "x"})
    escaped.unlink()
    ran.unlink()

    def session(request):
        yield Shell(
            f"! gh && relay pr open && relay pr rebase && relay pr watch tick; echo $? > {ran}.new; mv {ran}.new {ran}.exit"
        )
        yield Say("Finished.")

    world.model.play(session)
    world.terminal("relay", "resume", project.slug, env={"GH_TOKEN": None}).wait_until(
        lambda: ran.with_suffix(".exit").exists() or world.model.check(), timeout=120
    )
    (pull,) = world.origin.pulls
    assert ran.with_suffix(".exit").read_text() == "0\n" and project.git("rev-parse", f"{pull.head_sha}~") == newer
    assert {"pre-push", "post-rewrite", "check", "origin", pull.head_sha} <= set(ran.read_text().split())
    assert keychain.exists() and not escaped.exists()
    assert [path.read_text() for path in world.origin.path.glob("lfs/objects/*/*/*")] == ["big"]

    write(project.worktree, {"hooks/pre-push": "#!/bin/sh\necho Not today; exit 1\n"})
    project.commit({})
    assert "Not today" in project.advance().relay("pr", "push", code=1).stderr
