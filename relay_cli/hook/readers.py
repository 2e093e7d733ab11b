"""Which commands can neither write a file nor run code from the folder that they read."""

import os
import re

from relay_cli.hook import shell

_SHELL_WORDS = (
    ": [ [[ } break case continue done esac exit false fi for read return set shift test true type unset wait"
)
_PLAIN = (
    "b2sum basename cat cksum cmp column comm cut date df diff dirname du echo egrep expand expr fgrep fmt fold grep "
    "head hexdump id join jq ls md5 md5sum mktemp nl nproc od paste printenv printf pwd readlink realpath rev "
    "seq sha1sum sha256sum sha512sum shasum sleep stat strings tac tail tr uname unexpand wc which whoami zcat zgrep"
)
# Programs that only read, unless they are given one of these options.
_UNLESS = {
    "base64": "-o|--output",
    "fd": "-[a-zA-Z]*[xX]|--exec",
    "file": "-[a-zA-Z]*C|--compile",
    "rg": "--pre(=|$)|--hostname-bin",
    "sort": "-[a-zA-Z]*o|--o|--compress",
    "tree": "-[a-zA-Z]*[oR]",
    "yq": "-[a-zA-Z]*[is]|--in-?place|--split",
}
_SECOND_OPERAND_IS_WRITTEN = {"uniq": "-f -s -w", "xxd": "-c -g -l -o -s"}  # with the options that take a value
_GIT = (
    "annotate blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files diff-index "
    "diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev patch-id range-diff rev-list rev-parse "
    "shortlog show show-branch show-ref status version whatchanged"
)
_GIT_VERBS = {  # of commands that also write, the forms that do not
    "config": r"(--\S+ )*(-l|--list|list|get|--get\S*)( .*)?|(--(local|global) )?\w\S*\.\S+",
    "notes": "|(list|show)( .*)?",
    "reflog": "(?!expire|delete|drop|write).*",
    "remote": "(-v ?|--verbose ?)?((show|get-url)( .*)?)?",
    "stash": "(list|show)( .*)?",
    "submodule": "|status( .*)?",
    "symbolic-ref": r"(--short |-q |--quiet )*\w\S*( --short)?",
    "worktree": "list( .*)?",
}
_GIT_FILTERS = "--contains --no-contains --merged --no-merged --points-at"
_GIT_LISTING = "-a -r -v -l -n -i --all --remotes --verbose --list --show-current --sort --format --color --no-color"
_GIT_SETTINGS = (
    r"(?i)color\.|core\.(quotepath|abbrev)|(core\.pager|pager\.\w+)=(cat|false|)$|log\.|diff\.(renam|algo|context)"
)
_RELAY_VERBS = "review voice status list inbox ack send ask help --help -h --version"  # `prove` and others run code
_GH_VERBS = ("view", "list", "diff", "checks", "status")
_PLAIN_WRAPPERS = "builtin command env eval exec nice nohup stdbuf time timeout xargs sh bash zsh dash ksh"
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_CHOOSES_CODE = (
    r"(PATH|ENV|BASH_ENV|HOME|XDG_\w+|LD_\w+|DYLD_\w+|GIT_\w+|\w*PAGER|\w+_CONFIG\w*|PYTHON\w+)=(?!(cat|\d|)$)"
)
# A regular expression or an `s` command in a sed script, which may hold any letter.
_SED_TEXT = r"s([^\w\s])(?:\\.|(?!\1)[^\\])*\1(?:\\.|(?!\1)[^\\])*\1|/(?:\\.|[^/\\])*/"


def only_reads(step: shell.ShellCommand) -> bool:
    program, words = step.program, step.words[1:]
    if os.path.dirname(step.words[0]) not in _SYSTEM_FOLDERS or not all(map(_adds_nothing, step.through)):
        return False
    if program in _UNLESS:
        return not _has(_UNLESS[program], words)
    if program in _SECOND_OPERAND_IS_WRITTEN:
        return len(shell.options(words, _SECOND_OPERAND_IS_WRITTEN[program])[1]) < 2 and "xargs" not in step.through
    if program == "relay":
        return not words or words[0] in _RELAY_VERBS.split()
    if program in ("export", "local"):
        return not _has(_CHOOSES_CODE, words)
    if judge := {"awk": _awk, "find": _find, "gh": _gh, "git": _git, "sed": _sed}.get(program):
        return judge(words)
    is_half_a_test = program.startswith("-") and words[-1:] == ["]]"]  # after the && of [[ -f a && -f b ]]
    return is_half_a_test or program in f"{_SHELL_WORDS} {_PLAIN}".split()


def _has(pattern: str, words: list[str]) -> bool:
    return any(re.match(pattern, word) for word in words)


def _adds_nothing(prefix: str) -> bool:
    """Whether an assignment or a wrapper before a command leaves it a reader. `uv run` builds the project first."""
    if re.match(r"\w+=", prefix):
        return not re.match(_CHOOSES_CODE, prefix)
    folder, name = os.path.split(prefix)
    return folder in _SYSTEM_FOLDERS and name in _PLAIN_WRAPPERS.split()


def _awk(words: list[str]) -> bool:
    given, operands = shell.options(words, "-F -v", leading=True)
    script = re.sub(r'"(\\.|[^"\\])*"', "", "".join(operands[:1]))
    acts = re.search(r"\bsystem\b|@\w|\|&?\s*getline|\bprintf?\b[^;}]*[>|]", script)
    return not acts and all(name in ("-F", "-v") for name, _ in given)


def _sed(words: list[str]) -> bool:
    given, operands = shell.options(words, "-e --expression")
    scripts = [value for name, value in given if name in ("-e", "--expression")] or operands[:1]
    acts = re.search("[ewW]", re.sub(rf"{_SED_TEXT}|\$\{{?\w+|\$\(\(.*?\)\)", "", "\n".join(scripts)))
    return not (acts or _has("-[iIf]|--(in|file)", [name for name, _ in given]))


def _find(words: list[str]) -> bool:
    for at, word in enumerate(words):
        if word in ("-exec", "-execdir"):
            end = next((end for end in range(at, len(words)) if words[end] in (";", "+")), len(words))
            action = shell.ShellCommand(words[at + 1 : end])
            action.through = ["xargs"]  # it too gets operands that the line does not show
            if not (action.words and only_reads(action)):
                return False
    return not _has("-(ok|delete|fprint|fls)", words)


def _gh(words: list[str]) -> bool:
    given, operands = shell.options(words, "-R --repo -X --method -q --jq -t --template -H --header -f -F")
    if operands[:1] != ["api"]:
        return operands[:1] == ["search"] or "".join(operands[1:2]) in _GH_VERBS
    if operands[1:] == ["graphql"]:
        return not _has(r"(?s).*(mutation|=@)|--input", words)
    sends = _has("-[fF]|--(raw-field|field|input)", [name for name, _ in given])
    methods = [value.upper() for name, value in given if name in ("-X", "--method")]
    return methods == ["GET"] or not (methods or sends)


def _git(words: list[str]) -> bool:
    given, words = shell.options(words, "-C -c --git-dir --work-tree", leading=True)
    for name, value in given:
        if name in ("--exec-path", "--config-env", "--git-dir") or (
            name == "-c" and not re.match(_GIT_SETTINGS, value)
        ):
            return False
    if not words:
        return True
    verb, rest = words[0], words[1:]
    if _has("--output(=|$)|--open-files", rest) or (verb == "grep" and _has("-[a-zA-Z]*O", rest)):
        return False
    if verb in ("branch", "tag"):
        given, operands = shell.options(rest, f"{_GIT_FILTERS} --sort --format -n")
        flags = dict(given).keys()
        return flags <= set(f"{_GIT_FILTERS} {_GIT_LISTING}".split()) and bool(not operands or flags & {"-l", "--list"})
    return bool(re.fullmatch(_GIT_VERBS[verb], " ".join(rest))) if verb in _GIT_VERBS else verb in _GIT.split()
