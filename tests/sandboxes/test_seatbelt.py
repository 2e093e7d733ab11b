"""The command line for macOS, which cannot be run here."""

from pathlib import Path

from relay_cli.sandboxes import seatbelt
from relay_cli.sandboxes.protocol import Rules


def test_odd_path_is_a_resolved_parameter_and_never_part_of_the_profile(tmp_path):
    odd = tmp_path.resolve() / 'a") (allow default) \\ b'
    (tmp_path / "link").symlink_to(odd)
    argv = seatbelt.command(["-x", "y"], Rules([tmp_path / "link"], True, 1, Path("notes")), [])
    profile = argv.pop(4)
    assert argv == ["/usr/bin/sandbox-exec", "-D", f"WRITABLE_0={odd}", "-p", "--", "-x", "y"]
    assert profile.index("(deny file-write*)") < profile.index('(allow file-write* (subpath (param "WRITABLE_0")))')
    assert odd.name not in profile and "network" not in profile and profile.count("(") == profile.count(")")


def test_without_the_network_only_free_loopback_ports_and_own_sockets_are_open():
    taken = seatbelt.listening_ports(
        "tcp4  0  0  127.0.0.1.5432  *.*  LISTEN\ntcp46  0  0  *.4000  *.*  LISTEN\n"
        "tcp4  0  0  127.0.0.1.50000  127.0.0.1.5432  ESTABLISHED\n"
    )
    profile = seatbelt.command(["true"], Rules([Path("/a")], False, 4000, Path("notes")), taken)[4]
    assert profile.splitlines()[-4:] == [
        "(deny network-outbound)",
        '(allow network-outbound (remote ip "localhost:*"))',
        '(deny network-outbound (remote tcp "localhost:5432"))',
        '(allow network-outbound (remote unix-socket (subpath (param "WRITABLE_0"))))',
    ]
