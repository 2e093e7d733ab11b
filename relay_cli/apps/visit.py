"""Start an application, look at one page, and note what it showed: SCRIPT PAGE FOLDER.

This runs inside the sandbox, since the application's port can be reached only from there.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from html.parser import HTMLParser
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from relay_cli.apps.starting import is_listening

START_SECONDS, PAGE_SECONDS = 120, 60
BROWSERS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge", "brave-browser"),
    *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Google Chrome", "Chromium", "Microsoft Edge")),
)
# The browser's own sandbox cannot start inside Relay's.
_FLAGS = (
    *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--use-mock-keychain", "--hide-scrollbars"),
    *("--window-size=1280,900", "--virtual-time-budget=3000", "--dump-dom"),
)
_UNSEEN = ("head", "script", "style", "template", "noscript")
_EMPTY = ("br", "hr", "img", "input", "link", "meta", "source", "wbr", "area", "col", "embed")
_INLINE = ("a", "b", "i", "em", "strong", "span", "code", "small", "label", "sub", "sup", "time", "abbr")


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden: list[str] = []  # the element that hides, once more for each of its kind inside it

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        named = dict(attrs)
        hides = tag in _UNSEEN or "hidden" in named or "display:none" in (named.get("style") or "").replace(" ", "")
        if tag not in _EMPTY and (tag in self._hidden or (hides and not self._hidden)):
            self._hidden.append(tag)
        self._separate(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden:
            self._hidden.pop()
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data.replace("\n", " "))

    def _separate(self, tag: str) -> None:
        if tag not in _INLINE:
            self.parts.append(" " if tag in ("td", "th") else "\n")


def visible_text(html: str) -> str:
    parser = _Text()
    parser.feed(html)
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.parts).splitlines())
    return "".join(f"{line}\n" for line in lines if line)


def _fetch(url: str) -> tuple[int, str, bool]:
    """Return the status and the body, and whether that is HTML."""
    try:
        answer = build_opener(ProxyHandler({}), HTTPCookieProcessor()).open(url, timeout=PAGE_SECONDS)
    except HTTPError as error:
        answer = error
    with answer:
        return answer.status, answer.read().decode(errors="replace"), "html" in answer.headers.get_content_type()


def _render(url: str, folder: Path) -> tuple[str | None, str | None]:
    """Take a screenshot. Return the page's HTML after its scripts have run, or else why there is none."""
    if not (browser := next(filter(None, map(shutil.which, BROWSERS)), None)):
        return None, "install Chromium, Chrome or Edge"
    argv = [browser, *_FLAGS, f"--user-data-dir={folder / 'browser'}", f"--screenshot={folder / 'page.png'}", url]
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=PAGE_SECONDS)
    except subprocess.TimeoutExpired:
        return None, f"{browser} took more than {PAGE_SECONDS} s"
    if not (folder / "page.png").exists():
        return None, f"{browser} failed: {done.stderr.decode(errors='replace').strip()[-200:]}"
    return done.stdout.decode(errors="replace"), None


def main(script: str, page: str, folder: Path) -> None:
    """The application is left running: Relay ends all that a command has started."""
    port, log = int(os.environ["RELAY_PORT"]), folder / "server.log"
    with log.open("wb") as file:
        server = subprocess.Popen(["/bin/sh", "-c", script], stdout=file, stderr=subprocess.STDOUT)
    deadline = time.monotonic() + START_SECONDS
    while not is_listening(port):
        if server.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"relay: the application did not start on $RELAY_PORT\n{log.read_text(errors='replace')[-3000:]}")
        time.sleep(0.05)
    url = f"http://localhost:{port}{quote(page, safe='/?&=%#+:,;@')}"
    try:
        status, body, is_html = _fetch(url)
    except (OSError, HTTPException) as error:
        sys.exit(f"{log.read_text(errors='replace')[-3000:]}\nThe page gave no answer: {error}")
    rendered, problem = _render(url, folder)
    text = visible_text(rendered or body) if is_html else body
    (folder / "page.json").write_text(json.dumps({"status": status, "text": text, "problem": problem}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
