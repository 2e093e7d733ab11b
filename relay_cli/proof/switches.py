"""Put many mutants into one JavaScript or TypeScript file, each behind a switch that is set at run time. No I/O."""

import re
from collections import defaultdict
from collections.abc import Mapping

from tree_sitter import Node

from relay_cli.languages.protocol import field_text, text_of
from relay_cli.languages.syntax import Source
from relay_cli.proof.mutants import Mutant, applied

OFFER = "switches"  # among the notes of a run with probes, if its runner can set them
_SWITCH = b"globalThis.process.env.RELAY_MUTANT"


def body_around(source: Source, mutant: Mutant) -> Node | None:
    """Return the body of the innermost function that holds the whole mutant."""
    if source.language is None or not source.language.runs_in_node:
        return None
    node = source.root.descendant_for_byte_range(mutant.start, mutant.end)
    while node:
        if node.type in source.language.kinds.functions and (body := node.child_by_field_name("body")):
            start, end = _inside(body)
            if start <= mutant.start and mutant.end <= end:
                return body
        node = node.parent
    return None


def acts_outside(body: Node) -> bool:
    """Whether a statement calls or sets something that is not one of the function's own variables."""
    nodes = [body]
    for node in nodes:
        nodes += node.named_children
    own = {field_text(node, "name") for node in nodes if node.type == "variable_declarator"}
    acts = (
        text_of(node) for node in nodes if node.type == "expression_statement" and node.children[0].type != "string"
    )
    return any(re.split(r"[^\w$]", text.lstrip("+-"))[0] not in own for text in acts)


def switched(source: Source, mutants: Mapping[int, Mutant]) -> bytes:
    """Return the file with a broken copy of a function's body, for each mutant, in front of the sound one."""
    copies: dict[int, list[bytes]] = defaultdict(list)
    for number, mutant in mutants.items():
        body = body_around(source, mutant)
        assert body
        start, end = _inside(body)
        broken = source.text[start : mutant.start] + mutant.replacement + source.text[mutant.end : end]
        shape = (
            b'\n;if (%s === "%d") {%s\n;return; }\n' if body.type == "statement_block" else b'%s === "%d" ? (%s\n) : '
        )
        copies[start].append(shape % (_SWITCH, number, broken))
    text = applied(source.text, (Mutant(source.path, at, at, b"".join(each)) for at, each in copies.items()))
    return unchecked(source.path, text)


def unchecked(path: str, text: bytes) -> bytes:
    """Keep TypeScript's compiler from refusing the code that Relay adds."""
    return b"// @ts-nocheck\n" + text if path.endswith(("ts", "tsx")) and not text.startswith(b"#!") else text


def _inside(body: Node) -> tuple[int, int]:
    """Return where a body's code starts and ends, less its braces and any directive such as "use strict"."""
    if body.type != "statement_block":
        return body.start_byte, body.end_byte
    first = next((each for each in body.named_children if not each.is_extra), None)
    if first and first.type == "expression_statement" and first.children[0].type == "string":
        return first.end_byte, body.end_byte - 1
    return body.start_byte + 1, body.end_byte - 1
