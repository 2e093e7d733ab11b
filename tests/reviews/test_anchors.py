"""Where a comment can go in a diff."""

import pytest

from relay_cli.reviews import anchors
from relay_cli.reviews.records import Remark

PATCH = """\
diff --git a/a.py b/a.py
--- a/a.py
+++ b/a.py
@@ -10,3 +10,3 @@ def f():
 same
--- a deleted line that looks like a header
+++ b/an added one
 same
@@ -40 +40,2 @@
 same
+new
diff --git a/old.py b/new.py
rename from old.py
rename to new.py
--- a/old.py
+++ b/new.py
@@ -1 +1 @@
-x
+y
diff --git a/here.py b/there.py
rename from here.py
rename to there.py
diff --git a/gone.py b/gone.py
--- a/gone.py
+++ /dev/null
@@ -1,2 +0,0 @@
-x
-y
diff --git "a/d\\303\\266 \\"c\\".txt" "b/d\\303\\266 \\"c\\".txt"
--- /dev/null
+++ "b/d\\303\\266 \\"c\\".txt"\t
@@ -0,0 +1 @@
+x
diff --git a/b/a b.txt b/b/a b.txt
--- /dev/null
+++ b/b/a b.txt\t
@@ -0,0 +1 @@
+x
diff --git a/logo.png b/logo.png
Binary files a/logo.png and b/logo.png differ
"""


def place(path, line, body="Why?", **fields):
    return anchors.place(Remark(body=body, head="abc", path=path, line=line, **fields), anchors.index(PATCH))


@pytest.mark.parametrize(
    ("path", "line", "side", "placed_in"),
    [
        ("a.py", 10, "RIGHT", "a.py"),
        ("a.py", 13, "RIGHT", None),
        ("a.py", 41, "RIGHT", "a.py"),
        ("a.py", 41, "LEFT", None),
        ("a.py", None, "RIGHT", None),
        ("new.py", 1, "RIGHT", "new.py"),
        ("old.py", 1, "LEFT", "new.py"),
        ("there.py", 1, "RIGHT", None),
        ("gone.py", 2, "LEFT", "gone.py"),
        ("gone.py", 1, "RIGHT", None),
        ('dö "c".txt', 1, "RIGHT", 'dö "c".txt'),
        ("b/a b.txt", 1, "RIGHT", "b/a b.txt"),
        ("logo.png", 1, "RIGHT", None),
        ("an added one", 40, "RIGHT", None),
        (None, None, "RIGHT", None),
    ],
)
def test_one_line(path, line, side, placed_in):
    assert place(path, line, side=side) == (placed_in and {"path": placed_in, "line": line, "side": side})


@pytest.mark.parametrize(("start", "line", "placed"), [(11, 12, 11), (3, 12, 10), (12, 12, None), (11, 40, None)])
def test_range_is_cut_to_its_hunk(start, line, placed):
    assert place("a.py", line, start_line=start).get("start_line") == placed


def test_suggestion_is_never_cut():
    assert place("a.py", 12, "```suggestion\nx\n```", start_line=3) is None
    assert place("a.py", 12, "```suggestion\nx\n```", start_line=10)["start_line"] == 10


@pytest.mark.parametrize(("line", "now"), [(2, 2), (3, 6), (5, None), (6, None), (7, 8), (9, None), (10, 11)])
def test_follow(line, now):
    moves = anchors.index("diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -2,0 +3,3 @@\n@@ -5,2 +7,0 @@\n@@ -9 +10 @@\n")
    assert anchors.follow(line, moves["f"]) == now


def test_follow_through_a_rename_or_no_change():
    moved = anchors.index(PATCH)["here.py"]
    assert (moved.path, anchors.follow(7, moved), anchors.follow(7, None)) == ("there.py", 7, 7)
