"""The kinds of step. Options are checked by `define_flow`, which knows each step's name; `kinds.py` lists them."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Spec:
    kind: str
    options: dict[str, Any]


def prompt(prompt_file: Any = None, **options: Any) -> Spec:
    """Render a Handlebars file, and run an agent on it."""
    return Spec("prompt", {"prompt_file": prompt_file, **options})


def script(run: Any = None, **options: Any) -> Spec:
    """Run a command: a string for the shell, or a list."""
    return Spec("script", {"run": run, **options})


def branch(run: Any = None, **options: Any) -> Spec:
    """Run a command, and route by its exit code."""
    return Spec("branch", {"run": run, **options})


def parallel(branches: Any = None, **options: Any) -> Spec:
    """Run the named steps at once."""
    return Spec("parallel", {"branches": branches, **options})


def loop(body: Any = None, **options: Any) -> Spec:
    """Repeat the steps of `body` until a handoff says so."""
    return Spec("loop", {"body": body, **options})


def ask(questions: Any = None, **options: Any) -> Spec:
    """Ask the person."""
    return Spec("ask", {"questions": questions, **options})


def terminal(message: Any = None, **options: Any) -> Spec:
    """End the run."""
    return Spec("terminal", {"message": message, **options})


def deliver(task: Any = None, **options: Any) -> Spec:
    """Run a headless project, and hand on its slug and pull request."""
    return Spec("deliver", {"task": task, **options})
