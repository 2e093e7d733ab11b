"""A GitHub Actions job: the end of its log, and running it again."""

import re
import time

from relay_cli.forges.errors import ForgeError
from relay_cli.forges.github import client
from relay_cli.forges.github.client import GitHubApi
from relay_cli.forges.model import Repository
from relay_cli.text import plain

_KEPT_BYTES = 1_000_000  # a log can run to gigabytes
_DOWNLOAD_SECONDS = 60
_LINES, _LINE_LENGTH, _CHARACTERS = 80, 500, 8_000
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?")
_CLEAN_UP = ("Post job cleanup.", "Cleaning up orphan processes")


def rerun(repository: Repository, job: int) -> None:
    GitHubApi(repository.host).rest("POST", f"/repos/{repository.full_name}/actions/jobs/{job}/rerun")


def log_end(repository: Repository, job: int) -> str:
    address = GitHubApi(repository.host).location(f"/repos/{repository.full_name}/actions/jobs/{job}/logs")
    return useful_end(_download_end(address))


def useful_end(log: str) -> str:
    """Return a log's last lines up to the runner's last error, leaving out the uploads and clean-up after it."""
    redrawn = (_TIMESTAMP.sub("", line).rstrip("\r").rpartition("\r")[2] for line in log.split("\n"))
    lines = [plain(line).rstrip() for line in redrawn]
    errors = [place for place, line in enumerate(lines) if line.startswith("##[error]")]
    clean_up = next((place for place, line in enumerate(lines) if line in _CLEAN_UP), len(lines))
    errors = [place for place in errors if place < clean_up] or errors
    lines = lines[: errors[-1] + 1 if errors else clean_up]
    kept = [line.removeprefix("##[group]")[:_LINE_LENGTH] for line in lines if line and line != "##[endgroup]"]
    return "\n".join(kept[-_LINES:])[-_CHARACTERS:]


def _download_end(address: str) -> str:
    """Download the end of a log. The address is signed and on another host, so no token is sent."""
    import requests  # as for the API, so that the same proxy and certificate settings hold

    if not address.startswith(("https://", "http://")):
        raise ForgeError("GitHub gave no web address for the log")
    end, deadline = b"", time.monotonic() + _DOWNLOAD_SECONDS
    try:
        with requests.get(address, timeout=client.TIMEOUT, stream=True) as answer:
            answer.raise_for_status()
            for chunk in answer.iter_content(1 << 16):
                end = (end + chunk)[-_KEPT_BYTES:]
                if time.monotonic() > deadline:
                    raise TimeoutError
    except (OSError, ValueError) as error:  # its text may hold the signed address
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = status or type(error).__name__
        raise ForgeError(f"the download failed ({reason})", status=status, transient=(status or 500) >= 500) from None
    return end.decode(errors="replace")
