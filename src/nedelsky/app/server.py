"""Listens on the loopback address until it is stopped, and then deletes the working files."""

import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
lazy import webbrowser

lazy from waitress import create_server

from nedelsky.app.guard import LOOPBACK, MOST_BYTES, Guard
from nedelsky.errors import InputError
lazy from nedelsky.app.demo import warm_up
lazy from nedelsky.app.desk import Desk, Speller
lazy from nedelsky.app.site import create_site


def serve(port: int, *, announce: Callable[[str], None], spell: Speller, opens_browser: bool) -> None:
    """Run the application. The address is announced before the numerical libraries load."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another `port`.") from None
    if hasattr(signal, "SIGHUP"):
        # Closing the terminal must also unwind the stack, which deletes the files.
        signal.signal(signal.SIGHUP, lambda number, _frame: sys.exit(128 + number))
    guard = Guard(listener.getsockname()[1])
    with (
        listener,
        TemporaryDirectory(prefix="nedelsky-", ignore_cleanup_errors=True) as folder,
    ):
        announce(guard.address(guard.token))
        if opens_browser:
            # Other users can read a browser's command line, so it gets a token that works once.
            address = guard.address(guard.issue_ticket())
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with closing(Desk(Path(folder), spell)) as desk:
            desk.prepare(warm_up)
            # Its own limit is higher than the site's, whose refusal explains itself.
            server = create_server(
                create_site(desk, guard), sockets=[listener], max_request_body_size=2 * MOST_BYTES, threads=8
            )
            server.run()
