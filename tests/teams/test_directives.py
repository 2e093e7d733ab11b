"""What in a member's reply acts, what is only text, and what goes back as an error."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay_cli.teams.directives import Malformed, Release, Send, Spawn, parse

HI = Send("Bob", "hi")
JSON_HI = '[[RELAY]]{"to": "Bob", "type": "message", "body": "hi"}[[/RELAY]]'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Done.\n->relay:Bob  hi \nBye.", HI),
        ("->relay:* to everyone", Send("*", "to everyone")),
        ("->relay:spawner a <<< b", Send("spawner", "a <<< b")),
        ("->relay:Bob <<<\r\n  one\r\n\r\ntwo\r\n>>> \r\n", Send("Bob", "  one\n\ntwo")),
        ("->relay:Bob <<<\n->relay:release Ann\n>>> 1\n>>>", Send("Bob", "->relay:release Ann\n>>> 1")),
        ("->relay:Bob <<<\n```\n>>>\n```\n>>>", Send("Bob", "```\n>>>\n```")),
        ("->relay:Bob <<<hi>>>", HI),
        ("->relay:Bob see this <<<\ncode\n>>>", Send("Bob", "see this\ncode")),
        (JSON_HI + " Sent.", HI),
        ('[[RELAY]]\n{"to": "Bob",\n"type": "message", "body": "[[/RELAY]]"}\n[[/RELAY]]', Send("Bob", "[[/RELAY]]")),
        (JSON_HI.replace("hi", "a\nb"), Send("Bob", "a\nb")),
        (r'->relay:spawn Ann codex "say \"hi\""', Spawn("Ann", "codex", 'say "hi"')),
        ("->relay:spawn Ann codex 'fix it'", Spawn("Ann", "codex", "fix it")),
        ('->relay:spawn Ann codex "a" or "b"', Spawn("Ann", "codex", '"a" or "b"')),
        ("->relay:spawn Ann codex <<<\none\n\ntwo\n>>>", Spawn("Ann", "codex", "one\n\ntwo")),
        ("->relay:release Ann", Release("Ann")),
        ("```inline``` code\n->relay:Bob hi", HI),
        ("- ```\n  code\n  ```\n->relay:Bob hi", HI),
        ("> ```\n> quoted\n->relay:Bob hi", HI),
    ],
)
def test_directive_is_read(text, expected):
    assert parse(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "Write ->relay:Bob hi",
        "`->relay:Bob hi`",
        "text\u2028->relay:Bob hi",
        f"```json\n{JSON_HI}\n```",
        "````\n```\n->relay:Bob hi\n```\n````",
        "~~~\n```\n->relay:Bob hi\n~~~~",
        "```\n```text\n    ```\n->relay:Bob hi\n```",
        "```\nan unclosed fence with no directive",
    ],
)
def test_mention_is_only_text(text):
    assert parse(text) == []


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("->relay:Bob <<<\nhi\n->relay:release Ann", "never closed"),
        ("->relay:Bob <<<\n```\n>>>", "close any code fence"),
        ("```\n->relay:Bob hi", "code fence that is never closed"),
        ("->relay:", "needs a name"),
        ("->relay: Bob hi", "needs a name"),
        ("->relay:Bob", "empty"),
        ("->relay:Bob <<<\n \n>>>", "empty"),
        ("->relay:spawn Ann codex", "a task"),
        ('->relay:spawn Ann codex ""', "a task"),
        ('->relay:spawn Ann "fix it"', "an agent"),
        ("->relay:spawn Ann <<<\n->relay:Bob hi\n>>>", "an agent"),
        ('->relay:spawn Ann codex "one\ntwo"', "quote"),
        ("->relay:release", "one name"),
        ("->relay:release Ann when done", "one name"),
        ('[[RELAY]]{"to": "Bob"}', "never closed"),
        ("[[RELAY]][][[/RELAY]]", "JSON object"),
        (JSON_HI.replace('"to"', '"for"'), '"to"'),
        (JSON_HI.replace("Bob", ""), '"to"'),
        (JSON_HI.replace('"hi"', "1"), '"body"'),
        (JSON_HI.replace("hi", r"\ud800"), '"body"'),
        (JSON_HI.replace("message", "order"), "'order' is unknown"),
    ],
)
def test_mistake_goes_back_to_the_sender(text, problem):
    (found,) = parse(text)
    assert problem in found.problem


def test_broken_json_does_not_hide_the_next_directive():
    broken, following = parse('[[RELAY]]{"to": "Bob}[[/RELAY]]\n->relay:Bob hi')
    assert "broken" in broken.problem and following == HI


@pytest.mark.parametrize("piece", ["->relay:Bob <<<\n", "[[RELAY]]\n", '\\"', "[", "`", " ", "```a\n"])
@pytest.mark.parametrize("start", ["[[RELAY]]", "->relay:Bob <<<\n"])
def test_huge_broken_reply_is_one_short_error(start, piece):
    (found,) = parse(start + piece * 100_000 + "x[[/RELAY]]")
    assert len(found.problem) < 300


PIECES = ["->relay:", "Bob", "spawn ", "release ", " ", "\n", "\r\n", "<<<", ">>>", "```", "~~~", '"', "\\", JSON_HI]
noise = st.lists(st.sampled_from([*PIECES, "[[RELAY]]", "[[/RELAY]]"]) | st.text(max_size=3)).map("".join)
names = st.sampled_from(["Bob", "brave-otter", "Émile2"])
one_line = st.text("ab é\"'\\>`[]", min_size=1).map(str.strip).filter(bool)
body_lines = st.sampled_from(["", "  code", "```\n>>>\n```", "->relay:Ann <<<", ">>> 1", "> quoted", JSON_HI])
blocks = st.lists(body_lines).map("\n".join).filter(str.strip)


def as_json(to, body, indent):
    return f"[[RELAY]]{json.dumps({'to': to, 'type': 'message', 'body': body}, indent=indent)}[[/RELAY]]"


rendered = st.one_of(
    st.builds(lambda to, body: (f"->relay:{to} {body}", Send(to, body)), names, one_line),
    st.builds(lambda to, body: (f"->relay:{to} <<<\n{body}\n>>>", Send(to, body)), names, blocks),
    st.builds(
        lambda to, body, n: (as_json(to, body, n), Send(to, body)),
        names,
        noise.filter(str.strip),
        st.sampled_from([None, 2]),
    ),
    st.builds(
        lambda name, task: (
            f"->relay:spawn {name} codex {json.dumps(task, ensure_ascii=False)}",
            Spawn(name, "codex", task),
        ),
        names,
        one_line,
    ),
    st.builds(
        lambda name, task: (f"->relay:spawn {name} codex <<<\n{task}\n>>>", Spawn(name, "codex", task)), names, blocks
    ),
    st.builds(lambda name: (f"->relay:release {name}", Release(name)), names),
)


@given(st.lists(rendered, max_size=5), st.sampled_from(["\n", "\nSome prose.\n\n"]), st.sampled_from(["\n", "\r\n"]))
def test_any_sequence_is_read_back_in_order(pairs, between, line_end):
    text = between.join(text for text, _ in pairs).replace("\n", line_end)
    assert parse(text) == [directive for _, directive in pairs]


@given(noise)
def test_any_text_gives_whole_directives_or_errors(text):
    for found in parse(text):
        assert isinstance(found, Send | Spawn | Release | Malformed)
        assert all(value.strip() for value in vars(found).values())


@given(rendered, noise, st.sampled_from("`~"), st.sampled_from(["> ", ">", "    ", "\t"]))
def test_nothing_acts_in_a_fence_a_quotation_or_indented_code(pair, more, mark, margin):
    text = f"{pair[0]}\n{more}"
    fence = mark * (text.count(mark) + 3)
    assert parse(f"{fence}\n{text}\n{fence}\n->relay:Bob hi") == [HI]
    assert parse(margin + text.replace("\n", "\n" + margin)) == []
    assert {type(found) for found in parse(f"{fence}\n{text}")} == {Malformed}
