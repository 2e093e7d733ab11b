"""The queue of a large program, and what a quiet one costs its lead."""

from relay_cli.mail import mailbox
from relay_cli.programs import patrols
from relay_cli.programs.records import Program
from relay_cli.watcher.patrol import Patroller
from tests.bench import Figure, cpu_ms
from tests.rig.lead import Lead, session
from tests.rig.timeline import timeline
from tests.rig.world import RELAY


def figures(world):
    small, large = (program_of(world, count) for count in (5, 500))
    for flags in ([], ["--json"]):
        commands = [[RELAY, "program", "queue", lead.slug, *flags] for lead in (small, large)]
        five, many = cpu_ms(*commands, env=world.env, cwd=world.repo, rounds=5)
        yield Figure(f"{' '.join(['queue', *flags])}, 500 items / five", many, target=2, baseline=five)
    yield Figure("wakes of a quiet program in a day", quiet_day(world), target=0, unit="wakes")


def program_of(world, count):
    """A tree of items, with its root under way."""
    lead = Lead(world, f"items-{count}").begin("")
    with timeline(world), Program(lead.slug).edit() as edit:
        for number in range(2, count + 1):
            changes = {"id": f"w{number}", "depends_on": [f"w{number // 2}"], "body": "Build it well. " * 30}
            edit.plan.items.append(edit.plan.items[0].model_copy(update=changes))
    lead.dispatch("w1")
    return lead


def quiet_day(world):
    """One pull request awaits its reviewer, and another item waits for that."""
    project = Lead(world).begin("", "--depends-on w1").dispatch("w1")
    project.publish()
    with timeline(world) as time, session(world, "shop", "idle"), session(world, project.slug, "idle"):
        patroller = Patroller(lambda: time.now)
        patrols.start("shop")
        time.watch(project)
        for _ in range(24 * 12):
            time.run(minutes=5)
            assert patroller.step() and not patrols.read("shop").error
        return len(mailbox.history("shop") + mailbox.history(project.slug))
