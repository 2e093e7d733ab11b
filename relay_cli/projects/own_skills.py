"""A project's copy of the skills of its repository's own phases, so that it keeps those that it started with."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from relay_cli.config.own_phases import OwnPhase
from relay_cli.errors import RelayError
from relay_cli.git import trees
from relay_cli.projects.settings import Settings

Files = dict[str, tuple[bytes, bool]]  # by path, each file's content and whether it is a program


def path(project_dir: Path, phase: str) -> Path:
    return project_dir / "skills" / phase / "SKILL.md"


def read(found: Settings, phases: Mapping[str, OwnPhase]) -> Files:
    """Return every file of these phases' skills, by its path under the project's `skills/`."""
    files: Files = {}
    for name, phase in phases.items():
        if phase.prompt:
            header = f"---\nname: {name}\ndescription: This repository's {name} phase.\n---\n\n"
            files[f"{name}/SKILL.md"] = f"{header}{phase.prompt}\n".encode(), False
        elif phase.skill:
            folder = posixpath.normpath(phase.skill).removesuffix("/SKILL.md")
            skill = _on_trunk(found, folder) or _on_disk(found.main / folder)
            if "SKILL.md" not in skill:
                raise RelayError(f"{found.source}: phases.{name}.skill: there is no {folder}/SKILL.md")
            files |= {f"{name}/{relative}": content for relative, content in skill.items()}
    return files


def write(project_dir: Path, files: Files) -> None:
    for relative, (data, is_program) in files.items():
        target = project_dir / "skills" / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
        target.chmod(0o755 if is_program else 0o644)


def _on_trunk(found: Settings, folder: str) -> Files:
    entries = trees.files(found.repo, found.trunk, among=[folder])
    return {
        posixpath.relpath(name, folder): (trees.read(found.repo, entry), entry.mode == "100755")
        for name, entry in entries.items()
        if entry.is_file
    }


def _on_disk(folder: Path) -> Files:
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): (file.read_bytes(), bool(file.stat().st_mode & 0o100)) for file in files}
