"""The watcher's log, with one line for each event. It never holds the text of a comment."""

from relay_cli.store import logs, paths

ROTATE_AT = 1 << 20


def note(subject: str, text: str) -> None:
    path = paths.watcher_journal()
    paths.make_dir(path.parent)
    if path.exists() and path.stat().st_size > ROTATE_AT:
        path.replace(path.with_suffix(".old"))
    logs.append(path, {"subject": subject, "text": text}, durable=False)
