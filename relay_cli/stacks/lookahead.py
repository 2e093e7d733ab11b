"""Ask git on another core what a sync will soon need to know. Its answers about hashes are remembered."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from relay_cli.checkouts import layout
from relay_cli.git import changes
from relay_cli.projects import workspace
from relay_cli.projects.records import Project
from relay_cli.stacks.records import Stack


@contextmanager
def running(stack: Stack) -> Iterator[Callable[[str], object]]:
    """Yield a function to call with the slug of each layer that has moved.

    An error is dropped here, since the sync meets it again when it asks the same question.
    """
    pool = ThreadPoolExecutor(1)
    try:
        for layer in stack.open_layers():  # read in this thread: pydantic builds a model at its first use, with no lock
            for change in layer.state().evidence.changes():
                pool.submit(changes.paths, layer.repo, change.base, change.tree)
        yield lambda slug: pool.submit(lambda: _after_move(stack.layer(slug)))
    finally:
        pool.shutdown(cancel_futures=True)


def _after_move(layer: Project) -> None:
    """Read what the gates of a published layer read."""
    if layer.state().published:
        present = workspace.change(layer)
        changes.of(layer.repo, present.head, present.base)  # as it is asked once the layer below is pushed
        layout.of_tree(layer.repo, present.tree)
