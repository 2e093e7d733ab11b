"""A stack that the test builds by hand. Each layer adds one file, named for it."""

from tests.rig.world import Project

GOAL = "Add billing"
STACK = "add-billing"
NAMES = ("one", "two", "three")


class Stacker:
    def __init__(self, world, names=NAMES, published=True):
        self.world, self.layers, self.pulls = world, [], []
        self.project = world.new(GOAL, "--workflow", "stack-ship")
        for name in names:
            layer = self.add(name)
            if published:
                layer.advance().relay("pr", "open")
        self.pulls = list(world.origin.pulls)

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


def fix(layer, files, message="Fix"):
    """A commit that has had its review."""
    layer.commit(files, message)
    layer.review()
