"""Ruby: Bundler, with RSpec, Minitest or test-unit."""

import re
from pathlib import Path

from relay_cli.ecosystems.protocol import Activation, Ecosystem, Files, Package, join

GEMS = ".relay-gems"  # by itself, Bundler would install among the user's own gems
_TEST_FILE = re.compile(r"(test|spec)/(.*/)?((test|spec)_(?!helper)[^/]*|[^/]*_(test|spec))\.rb")
_RAKE_TEST = re.compile(r"""TestTask\.(new|create)(?![ (]*[:'"](?!test\b))|\btask[ (]+[:'"]?test\b(?!:\w)""")
_LOAD_ALL = """ruby -Ilib -I{0} -e 'Dir["{0}/**/{{*_{0},{0}_*}}.rb"].sort.each {{ |file| require "./#{{file}}" }}'"""


def packages(files: Files) -> list[Package]:
    found = (_package(files, folder) for folder in files.folders_with("Gemfile", "Rakefile", ".rspec"))
    return [package for package in found if package.checks]


def _package(files: Files, folder: str) -> Package:
    below = files.below(folder)
    gemspecs = sorted(path for path in below if re.fullmatch(r"[^/]+\.gemspec", path))
    manifests = tuple(join(folder, path) for path in ("Gemfile", "Gemfile.lock", *gemspecs) if path in below)
    has_bundle = "Gemfile" in below
    commands = _commands(files, folder, "\n".join(map(files.read, manifests)))
    return Package(
        ecosystem="ruby",
        folder=folder,
        manager="bundle",
        checks=tuple(f"bundle exec {command}" if has_bundle else command for command in commands),
        prepare=(f"bundle check || BUNDLE_PATH={GEMS} bundle install",) if has_bundle else (),
        manifests=manifests,
        names=tuple(path.removesuffix(".gemspec") for path in gemspecs),
        installs_into=GEMS if has_bundle else None,
        outputs=("Gemfile.lock", "coverage"),
    )


def _commands(files: Files, folder: str, dependencies: str) -> list[str]:
    below = files.below(folder)
    places = {found[1] for path in below if (found := _TEST_FILE.fullmatch(path))}
    commands = []
    if "spec" in places and (".rspec" in below or "rspec" in dependencies):  # Minitest has specs too
        commands.append("rspec")
        places.remove("spec")
    if "test" in places and "bin/rails" in below:
        return [*commands, "bin/rails test"]
    if places and _RAKE_TEST.search(files.read(join(folder, "Rakefile"))):
        return [*commands, "rake test"]
    return [*commands, *map(_LOAD_ALL.format, sorted(places))]


def activate(package: Package, checkout: Path) -> Activation:
    gems = checkout / package.folder / GEMS
    return Activation(variables={"BUNDLE_PATH": str(gems)} if any(gems.glob("*/*/specifications/*")) else {})


ECOSYSTEM = Ecosystem("ruby", (".rb",), ("ruby", "bundle", "rake", "rspec", "rails"), packages, activate=activate)
