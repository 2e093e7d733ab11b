"""`make promises`: add what is new to the pinned surface, keep this version's files, and write the reference pages."""

import tempfile

from relay_cli import __version__
from tests.promises import reference, sample, settings, stored, surface
from tests.rig.world import World


def main():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, World(folder) as world:
        printed = sample.furnish(world)
        if not (stored.FOLDER / f"{__version__}.json").exists():  # a release's files are never written again
            stored.keep(world, printed, __version__)
    lines = set(surface.FILE.read_text().splitlines()) if surface.FILE.exists() else set()
    surface.FILE.write_text("".join(f"{line}\n" for line in sorted(lines | surface.present(printed))))
    for path, text in (reference.files() | settings.files()).items():
        path.write_text(text)


if __name__ == "__main__":
    main()
