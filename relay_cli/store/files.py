"""Read text however an editor saved it, and write it whole or not at all."""

import os
from pathlib import Path

import webencodings  # type: ignore[import-untyped]

from relay_cli.errors import RelayError
from relay_cli.store.paths import make_dir


def decode(data: bytes, source: object) -> str:
    """Decode UTF-8, or UTF-16 with a byte-order mark (as PowerShell writes), and normalise the line ends."""
    try:
        text: str = webencodings.decode(data, webencodings.UTF8, errors="strict")[0]
    except UnicodeDecodeError as error:
        raise RelayError(f"{source} is not UTF-8 text (byte {error.start}): save it as UTF-8") from None
    if "\0" in text:
        raise RelayError(f"{source} is not UTF-8 text (it holds a NUL byte): save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path | str) -> str | None:
    """Return the file's text, or None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            return decode(file.read(), path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def names_in(folder: Path) -> list[str]:
    """Return what a folder holds, in order and less what is hidden. One that does not exist holds nothing."""
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != ".")
    except (FileNotFoundError, NotADirectoryError):
        return []


def write_text(path: Path, text: str, mode: int | None = None) -> None:
    """Replace a file atomically, keeping its permissions. A link is followed: dotfile managers make them."""
    path = Path(os.path.realpath(path))
    make_dir(path.parent)
    if mode is None:
        mode = path.stat().st_mode & 0o777 if path.exists() else 0o644
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(text.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
