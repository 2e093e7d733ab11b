"""Reading and editing trees without a worktree."""

from relay_cli.git import trees


def test_edit_keeps_modes_and_stores_bytes_as_they_are(world):
    (world.repo / "run").touch(0o755)
    commit = world.commit({".gitattributes": "* text eol=lf\n", "gone": "a"})
    contents = {"run": b"a\r\n\xff", "new/[a]\n.txt": b""}
    files = trees.files(world.repo, trees.edit(world.repo, commit, {"gone": None}, contents))
    assert "gone" not in files and [files[path].mode for path in contents] == ["100755", "100644"]
    with trees.reader(world.repo) as read:
        assert {path: read(files[path]) for path in contents} == contents
        assert read(None) == b""
    assert [*trees.read_each(world.repo, [None, *map(files.get, contents), files["run"]])] == [
        b"",
        *contents.values(),
        contents["run"],
    ]
