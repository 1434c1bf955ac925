"""Notes every host that a Python process looks up, binds to or connects to."""

import os
import sys


def note(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    with open(os.environ["CONNECTIONS"], "a") as file:  # noqa: PTH123
        print(host.decode() if isinstance(host, bytes) else host, file=file)


sys.addaudithook(note)
