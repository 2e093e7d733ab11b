"""What an agent starts as its MCP server: it joins its stdin and stdout to the socket of the program that runs it."""

import os
import socket
import sys
import threading


def main(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(path)

        def forward() -> None:
            while data := os.read(0, 65536):
                link.sendall(data)
            link.shutdown(socket.SHUT_WR)

        threading.Thread(target=forward, daemon=True).start()
        while data := link.recv(65536):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(sys.argv[1])
