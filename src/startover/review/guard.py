"""Who may use the page: this user, on this machine, and from the page itself."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

HOSTS = ("127.0.0.1", "localhost")  # with any port, which a tunnel may change
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def refusal(request: Any) -> str | None:
    headers: Mapping[str, str] = request.headers
    host = headers.get("Host", "")
    if host.partition(":")[0] not in HOSTS:  # another site's name can be made to point here
        return "Open this page at 127.0.0.1."
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if foreign or headers.get("Origin", f"http://{host}") != f"http://{host}":
        return "Other sites' pages are refused. Type or paste the address."
    if request.method == "POST" and not request.is_json:  # a form of another site cannot send it
        return "Send JSON."
    ports = (int(request.environ.get(f"{end}_PORT") or 0) for end in ("REMOTE", "SERVER"))
    if owner(*ports) not in (None, 0, os.getuid()):
        return "This page is another user's."
    return None


def owner(own_port: int, other_port: int) -> int | None:
    """The user whose connection this is, as Linux tells it. A cluster's login node has many."""
    for table in "tcp", "tcp6":
        with suppress(OSError):
            for line in Path("/proc/net", table).read_text().splitlines():
                _, own, other, *rest = line.split()
                if own.endswith(f"7F:{own_port:04X}") and other.endswith(f"7F:{other_port:04X}"):
                    return int(rest[4]) if rest[0] == "01" else -1  # a closed one shows no user
    return None
