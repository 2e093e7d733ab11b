"""PHPUnit and Pest: have them write a JUnit report, and read that."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from relay_cli.ecosystems.php import SETTINGS
from relay_cli.ecosystems.protocol import Package
from relay_cli.runners import builds, junit
from relay_cli.runners.places import from_root
from relay_cli.runners.protocol import Case, CheckRun, RunnerReport, cause_of
from relay_cli.runners.sources import Sources
from relay_cli.runners.wrappers import wrap_program

ecosystem = "php"

_WRAPPER = rf"""
script=$program
if [ "${{program##*/}}" = php ]; then
    for script; do case $script in -d* | *=*) ;; *) break ;; esac; done
fi
case ${{script##*/}} in phpunit | phpunit.phar | simple-phpunit | pest) ;; *) script= ;; esac
if [ -n "$script" ] && [ -n "$RELAY_PHP_REPORTS" ]; then
    unset RELAY_PHP_REPORTS
    settings=. own= last=
    for word; do
        case $last=$word in
            -c=* | --configuration=*) settings=$word ;;
            *=--configuration=*) settings=${{word#*=}} ;;
            --log-junit=*) own=$word ;;
            *=--log-junit=*) own=${{word#*=}} ;;
        esac
        last=$word
    done
    for name in {" ".join(SETTINGS)}; do [ -f "$settings/$name" ] && settings=$settings/$name; done
    if [ -z "$own" ] && [ -f "$settings" ]; then
        own=$(sed -nE -e '/<!--.*-->/d' -e '/<!--/,/-->/d' \
            -e '/<junit |type="junit"/s/.*(outputFile|target)="([^"]*)".*/\2/p' "$settings")
        case $own in "" | /*) ;; *) own=$(dirname "$settings")/$own ;; esac
    fi
    case $own in
        "") set -- "$@" --log-junit "$reports/php-$$.xml" ;;
        *) link_report "$own" "$reports/php-$$.xml" ;;
    esac
fi"""
_OBSTACLES = (
    (
        r"(Cannot open (file|bootstrap script)|Failed opening required|Could not open input file).*vendor/",
        "the dependencies are not installed",
        "Install them with `composer install`",
    ),
    (
        r"Composer detected issues in your platform|PHPUnit requires (the .* extension|PHP)",
        "it needs another version of PHP, or an extension",
        "Install what the log names",
    ),
)


def instrument(run: CheckRun, packages: Sequence[Package]) -> CheckRun:
    """A script in vendor/bin finds `php` on the PATH, but one that came with the system may not."""
    builds.begin(run, packages)
    run = replace(run, env={**run.env, "RELAY_PHP_REPORTS": str(run.reports)})
    for program in ("php", "phpunit", "pest"):
        run = wrap_program(run, program, _WRAPPER)
    return run


def read(run: CheckRun, packages: Sequence[Package], output: str) -> RunnerReport:
    reports = [junit.entries(report) for report in builds.fresh(run, run.reports.glob("php-*.xml"))]
    sources = Sources(run.checkout, (".php",))
    cases = [_case(run, sources, entry) for entries in reports for entry in entries or ()]
    is_whole = bool(reports) and None not in reports
    return builds.conclude(run, packages, output, cases if is_whole else None, _OBSTACLES)


def _case(run: CheckRun, sources: Sources, entry: junit.ReportedTest) -> Case:
    """The file of an inherited test is that of the class which runs it. Pest adds the title to the file's name."""
    file = sources.of_class(entry.classname.rpartition(".")[2])
    file = file or from_root(run.checkout, run.checkout / Path(entry.file.partition("::")[0]))
    # A message begins with its type and the test's name.
    message = re.sub(r"\A(?:[\w\\]+: )?[\w\\]+::\w+.*\n", "", entry.case.message)
    return replace(entry.case, file=file, message=message, cause=cause_of(message))
