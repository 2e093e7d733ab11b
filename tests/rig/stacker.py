"""A stack that the test builds by hand. Each layer adds one document, named for it, so that no proof runs."""

from relay_cli.projects import create
from relay_cli.stacks import layers, records
from relay_cli.text import silent
from relay_cli.views import summary
from relay_cli.workflow import phases, publishing, transitions
from tests.rig.timeline import timeline
from tests.rig.world import Project

GOAL = "Add billing"
STACK = "add-billing"
NAMES = ("one", "two", "three")


class Stacker:
    def __init__(self, world, names=NAMES, published=True):
        self.world, self.project = world, world.new(GOAL, "--workflow", "stack-ship")
        self.layers = build(world, names, published)

    @property
    def pulls(self):
        return list(self.world.origin.pulls)

    def add(self, name):
        view = self.world.json("stack", "add", STACK, f"Build {name}", "--name", name, "--workflow", "quick")
        self.layers.append(Project(self.world, view))
        return self.layers[-1]

    def sync(self, *args, **options):
        """All that it printed."""
        done = self.world.relay("stack", "sync", STACK, *args, **options)
        return done.stdout + done.stderr

    def pushed(self):
        return self.world.json("stack", "sync", STACK)["sync"]["pushed"]

    def tips(self):
        return [self.world.git("rev-parse", layer.branch) for layer in self.layers]

    def heads(self):
        return [pull.head_sha for pull in self.pulls]

    def shown(self):
        """The files that each open pull request shows."""
        return [sorted(pull.files()) for pull in self.pulls if pull.state == "open"]


def build(world, names, published=True):
    """Add layers, through every gate but in this process, which is much quicker than a command for each step."""
    built = []
    with timeline(world):
        stack = records.find(STACK)
        for name in names:
            made = layers.add(stack, create.ProjectSpec(f"Build {name}", name, "claude", "quick"), silent)
            built.append(Project(world, summary.view(made)))
            if published:
                _publish(built[-1], made)
        layers.refresh_listings(stack)
    return built


def _publish(layer, project):
    layer.commit({f"{layer.slug}.md": "retry\n"}, "Add retries")
    layer.review()
    layer.write("pr.md", f"Build {layer.slug}\n\nBills must go out.\n")
    while (phase := project.state().phase) != "open-pr":
        transitions.finish(project, phases.get(project, phase), silent)
    publishing.open_pull_request(project, silent)


def fix(layer, files, message="Fix"):
    """A commit that has had its review."""
    layer.commit(files, message)
    layer.review()
