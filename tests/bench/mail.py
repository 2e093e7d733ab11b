"""Ten thousand messages from eight senders that keep being killed."""

import random
import subprocess
import sys
import time
from collections import Counter

from tests.bench import Figure

SENDERS, EACH = 8, 1250
# A restarted sender cannot know whether its last message was stored, so it goes back a few.
SENDER = """
import os, sys
from relay_cli.teams import RelayClient
name, total = sys.argv[1], int(sys.argv[2])
RelayClient("Sink")
client, progress = RelayClient(name), os.open(f"../{name}", os.O_RDWR | os.O_CREAT)
for number in range(max(0, int(os.pread(progress, 8, 0) or 0) - 3), total):
    client.send(to="Sink", body=str(number), id=str(number))
    os.pwrite(progress, b"%08d" % number, 0)
"""


def figures(world):
    def start(name):
        return subprocess.Popen([sys.executable, "-c", SENDER, name, str(EACH)], env=world.env, cwd=world.repo)

    dice, kills = random.Random(4), 0
    running = {name: start(name) for name in (f"Sender{number}" for number in range(SENDERS))}
    while busy := [name for name, process in running.items() if process.poll() is None]:
        if kills < 40:
            victim = dice.choice(busy)
            running[victim].kill()
            running[victim].wait()
            running[victim], kills = start(victim), kills + 1
        time.sleep(dice.uniform(0.1, 0.5))
    received = [(message["from"], int(message["body"])) for message in world.json("inbox", "-n", "Sink")]
    counts = Counter(received)
    faults = SENDERS * EACH - len(counts) + sum(count - 1 for count in counts.values())
    faults += sum([n for who, n in received if who == name] != list(range(EACH)) for name in running)
    yield Figure(f"10,000 messages, {kills} kills: lost, doubled or out of order", faults, target=0, unit="")
