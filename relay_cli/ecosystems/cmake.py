"""CMake: a project whose tests CTest runs."""

import re

from relay_cli.ecosystems.folders import outermost
from relay_cli.ecosystems.protocol import Ecosystem, Files, Package, join

BUILD = "cmake-build-relay"  # not `build`, which may be the user's own, configured otherwise
_ENABLES_TESTS = re.compile(r"(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\b")
_FETCHES = re.compile(r"(?i)\b(FetchContent_\w+|CPMAddPackage)\s*\(")
# The switch for the ordinary tests, such as FOO_BUILD_TESTS, but not FOO_BUILD_GPU_TESTS
_TEST_OPTION = re.compile(
    r"(?i)\b(?:cmake_dependent_)?option\s*\(\s*((?:[a-z\d]+_)?(?:(?:\w+_)?(?:BUILD|ENABLE|WITH)_?)?(?:UNIT_?)?TEST(?:S|ING)?)\s"
)


def packages(files: Files) -> list[Package]:
    folders = files.folders_with("CMakeLists.txt")
    projects = [
        each for each in folders if re.search(r"(?i)\bproject\s*\(", _code(files, join(each, "CMakeLists.txt")))
    ]
    return [package for folder in outermost(projects) if (package := _package(files, folder))]


def _package(files: Files, folder: str) -> Package | None:
    top = join(folder, "CMakeLists.txt")
    included = [join(folder, path) for path in files.below(folder) if re.fullmatch(r"cmake/[^/]+\.cmake", path)]
    tests = [join(folder, f"{each}/CMakeLists.txt") for each in ("test", "tests")]
    manifests = [path for path in (top, *sorted(included), *tests) if path in files.paths]
    # CTest finds tests only from the outermost folder that enables them.
    enabling = next((path for path in manifests if _ENABLES_TESTS.search(_code(files, path))), None)
    if not enabling:
        return None
    start = join(BUILD, enabling.split("/")[-2]) if enabling in tests else BUILD
    text = "\n".join(_code(files, path) for path in manifests)
    options = (option for option in _TEST_OPTION.findall(text) if not re.search(r"(?i)(^|_)(NO|SKIP|DISABLE)_", option))
    configure = " ".join([f"cmake -S . -B {BUILD}", *(f"-D{option}=ON" for option in dict.fromkeys(options))])
    return Package(
        ecosystem="cmake",
        folder=folder,
        manager="cmake",
        checks=(f"{configure} && cmake --build {BUILD} && ctest --test-dir {start} --output-on-failure",),
        prepare=(configure,) if _FETCHES.search(text) else (),
        manifests=tuple(manifests),
        outputs=(BUILD,),
        rivals_make=True,
    )


def _code(files: Files, path: str) -> str:
    return re.sub(r"(?m)^\s*#.*", "", files.read(path))


ECOSYSTEM = Ecosystem("cmake", (".c", ".cc", ".cpp", ".h"), ("cmake", "ctest", "CMAKE", "CTEST"), packages)
