"""The skills and the docs name only commands that exist, and the skills are well formed and short."""

import re
from itertools import dropwhile
from pathlib import Path

import pytest
import typer
import yaml
from markdown_it import MarkdownIt

from relay_cli.cli.app import app, route
from relay_cli.cli.review import ReviewGroup
from relay_cli.errors import UsageError

ROOT = Path(__file__).parents[2]
PAGES = [
    path for glob in ("skills/**/*.md", "README.md", "CONTRIBUTING.md", "docs/*.md") for path in sorted(ROOT.glob(glob))
]
SKILLS = sorted(path for path in (ROOT / "skills").iterdir() if path.is_dir())
DELIVER_PR = ("deliver-pr", "clarify", "plan", "implement", "simplify", "review", "validate", "open-pr")

# Words keep their quotes, which are what tells a task from a command that does not exist.
WORD = re.compile(r"""#.*|\$\(|[|&;()]+|(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s|&;()])+""")
LEAD_IN = re.compile(r"\$|env|\w+=.*|\w+:")  # a prompt, a variable, or a label such as "run:"
END = re.compile(r"#.*|\$\(|[|&;()]+|\d?>.*|<|<<.*")


def code_lines(markdown):
    for block in MarkdownIt().parse(markdown):
        if block.type in ("fence", "code_block"):
            yield from block.content.replace("\\\n", " ").splitlines()
        yield from (span.content for span in block.children or () if span.type == "code_inline")


def commands(markdown):
    """The words after `relay`, wherever that starts a command."""
    for line in code_lines(markdown):
        words = []
        for word in (*WORD.findall(line), ";"):
            if not END.fullmatch(word):
                words.append(word)
                continue
            words = list(dropwhile(LEAD_IN.fullmatch, words))
            if words[:1] == ["relay"]:
                yield [word.strip("[]") for word in words[1:] if word not in ("…", "...")]
            words = []


def fault(words):
    """Why Relay would refuse these words, missing arguments aside. Only parsers run, and no callback."""
    args = [word[1:-1] if word[0] in "\"'" else word for word in words]
    command, context = typer.main.get_command(app), None
    try:
        rest = route(args)
        is_task = rest == ["new", *args]
        while True:
            context = command.context_class(command, parent=context, **command.context_settings)
            values, rest, _ = command.make_parser(context).parse_args(list(rest))
            if not rest:
                break
            if isinstance(command, ReviewGroup) and rest[0] not in command.commands:
                rest = ["start", *rest]
            name, *rest = rest
            if not hasattr(command, "get_command") or not (command := command.get_command(context, name)):
                return f"unexpected {name}"
    except UsageError as error:
        return error.message
    except typer.TyperException as error:
        wants_a_value = "requires an argument" in error.format_message()
        return fault([*words, "1"]) if wants_a_value else error.format_message()
    unquoted = [word for word in values.get("words") or () if word in words and word not in ("-", "task.md")]
    return f"no command {unquoted[0]}" if is_task and unquoted else None


def faults(markdown):
    return [f"relay {' '.join(words)}: {why}" for words in commands(markdown) if (why := fault(words))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_documented_command_parses(page):
    assert faults(page.read_text()) == []


def test_the_workflow_skill_is_among_what_is_checked():
    page = ROOT / "skills" / "deliver-pr" / "SKILL.md"
    assert page in PAGES
    assert ["phase", "next"] in commands(page.read_text())


@pytest.mark.parametrize(
    "markdown",
    [
        "`relay`",
        "`relay pr`",
        "`relay phase done`",
        "`relay check --add`",
        "`relay pr open [--draft]`",
        "`relay --version`",
        '`relay "Fix #1; then (maybe) more" --agent codex`',
        "`cat task.md | relay - --headless`",
        "```\n$ relay status --json > out.json  # every project\n```",
    ],
)
def test_a_real_command_or_a_bare_mention_passes(markdown):
    assert len(list(commands(markdown))) == 1
    assert faults(markdown) == []


@pytest.mark.parametrize(
    ("markdown", "named"),
    [
        ("`relay frobnicate`", "no command frobnicate"),
        ("`relay frobnicate --json`", "no command frobnicate"),
        ("`relay stauts`", "did you mean status"),
        ("`relay phase finish plan`", "unexpected finish"),
        ("`relay phase done plan review`", "unexpected review"),
        ("`relay phase done --nonsense`", "No such option"),
        ('`relay "Add retry logic" --nonsense`', "No such option"),
        ("Run `relay pr\nopen --nonsense` next.", "No such option"),
        ("```sh\ncd x && RELAY_DEBUG=1 relay check \\\n  --nonsense\n```", "No such option"),
        ("1. Then:\n\n   ```\n   run: relay pr frobnicate\n   ```", "unexpected frobnicate"),
    ],
)
def test_an_unknown_command_or_flag_is_caught(markdown, named):
    (found,) = faults(markdown)
    assert named in found


@pytest.mark.parametrize("skill", SKILLS, ids=lambda skill: skill.name)
def test_skill_is_valid_under_the_agent_skills_format(skill):
    before, header, body = (skill / "SKILL.md").read_text().split("---\n", 2)
    fields = yaml.safe_load(header)
    assert before == "" and body.strip()
    assert set(fields) <= {"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
    assert fields["name"] == skill.name
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", skill.name) and len(skill.name) <= 64
    assert 0 < len(fields["description"].strip()) <= 1024
    assert len(fields.get("compatibility", "")) <= 500


def test_the_skills_of_a_delivery_total_at_most_4000_words():
    assert sum(len((ROOT / "skills" / name / "SKILL.md").read_text().split()) for name in DELIVER_PR) <= 4000
