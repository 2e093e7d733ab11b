"""With no settings, Cargo tests every crate, and builds it from the worktree's own files."""

import os

import pytest

from tests.rig import toolchains
from tests.rig.toolchains import check, start

pytestmark = pytest.mark.toolchain

ADD = """pub fn add(a: i32, b: i32) -> i32 { a + b }
#[test] fn adds() { assert_eq!(add(1, 2), 3); }
#[test] #[ignore] fn waits() {}
"""
BROKEN = ADD.replace("a + b", "a - b")


def crate(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n{more}'


def test_member_that_plain_cargo_test_skips_is_tested_and_no_lock_file_is_left(world):
    toolchains.add(world, "cargo")
    root = {"Cargo.toml": crate("shop", '[workspace]\nmembers = ["crates/*"]\n'), "src/lib.rs": ""}
    project = start(world, root | {"crates/sums/Cargo.toml": crate("sums"), "crates/sums/src/lib.rs": ADD})
    assert "passed: 1 passed, 1 skipped" in check(project, {"crates/sums/src/lib.rs": f"// Sums\n{ADD}"})
    assert "sums: adds" in check(project, {"crates/sums/src/lib.rs": BROKEN}, code=1)
    assert "Cargo.lock" not in project.git("ls-files")


def test_shared_target_folder_does_not_lend_another_checkouts_build(world):
    toolchains.add(world, "cargo")
    world.env["CARGO_TARGET_DIR"] = str(world.root / "target")
    project = start(world, {"Cargo.toml": crate("sums"), "src/lib.rs": ADD})
    project.commit({"src/lib.rs": BROKEN})
    os.utime(project.worktree / "src" / "lib.rs", (1, 1))
    toolchains.run(world, "cargo test --lib")
    toolchains.run(world, "cargo test --lib", cwd=project.worktree)  # by itself, Cargo passes the broken code
    (project.worktree / "Cargo.lock").unlink()
    assert "sums: adds" in check(project, {}, code=1)


def test_broken_build_fails_but_a_crate_out_of_reach_cannot_run(world):
    toolchains.add(world, "cargo")
    project = start(world, {"Cargo.toml": crate("sums"), "src/lib.rs": ADD})
    assert "could not run" not in check(project, {"src/lib.rs": "mod gone;\n"}, code=1)
    refusal = check(project, {"src/lib.rs": ADD, "Cargo.toml": crate("sums", '[dependencies]\nitoa = "1"\n')}, code=1)
    assert "could not run: a crate that it needs could not be downloaded" in refusal
