"""What watching fifty pull requests costs, on an injected clock, and the memory of the real process."""

from relay_cli.mail import mailbox
from relay_cli.projects import watches
from tests.bench import Figure
from tests.rig.timeline import timeline
from tests.rig.world import wait_until

PULLS = 50


def figures(world):
    projects = [world.new(f"Task {number}", "--workflow", "quick") for number in range(PULLS)]
    pulls = [project.publish() for project in projects]
    with timeline(world) as clock:
        for project in projects:
            clock.watch(project)
        minutes = [clock.run(0), *(clock.run() for _ in range(60))]
        pulses = [[request for request in minute if "body" not in request.body["query"]] for minute in minutes]
        points = sum(request.cost for minute in minutes for request in minute)
        yield Figure("50 quiet pull requests: requests a pulse", max(map(len, pulses)), target=2, unit="")
        yield Figure("50 quiet pull requests: allowance in the first hour", points / 50, target=10, unit="%")
        for project in projects[5:]:  # the stand-in needs too long for a day of fifty
            watches.stop(project.slug)
        clock.run(24 * 60)
        yield Figure("wakes in a quiet day", sum(mailbox.count(p.slug) for p in projects), target=0, unit="")
        pulls[0].comment("Why?")
        waited = next(second for second in range(1, 3600) if clock.run(1 / 60) and mailbox.count(projects[0].slug))
        yield Figure("from a comment to its wake", waited, target=60, unit="s")
        for project in projects:
            clock.watch(project)
        world.relay("pr", "watch", "start", projects[0].slug)
        wait_until(lambda: all(watch.next_read for watch in watches.active()))
    (process,) = world.processes("serve")
    yield Figure("watcher's memory", process.memory_info().rss / 2**20, target=100, unit="MB")
