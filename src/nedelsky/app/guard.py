"""Who may see the pages: the browser that has the token, and no other site that it has open."""

import secrets
from dataclasses import dataclass, field

from flask import Response, abort, request

LOOPBACK = "127.0.0.1"
MOST_BYTES = 200 * 2**20
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; "
        "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, browsers send a form's origin as null.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# The report's own policy narrows this to its one script. The sandbox keeps that from the application.
REPORT_POLICY = (
    "sandbox allow-scripts allow-modals; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)


def _secret() -> str:
    return secrets.token_urlsafe(24)


@dataclass
class Guard:
    """Checks each request to the application on this `port`."""

    port: int
    token: str = field(default_factory=_secret, repr=False)
    _ticket: str | None = field(default=None, repr=False)

    def address(self, token: str) -> str:
        return f"http://{LOOPBACK}:{self.port}/?token={token}"

    def issue_ticket(self) -> str:
        """A token that admits one browser."""
        self._ticket = _secret()
        return self._ticket

    def check(self) -> Response | None:
        """Refuse the request, exchange its token for a cookie, or let it through."""
        suffix = "" if self.port == 80 else f":{self.port}"
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        if host not in (LOOPBACK + suffix, "localhost" + suffix) or origin not in (None, f"http://{host}"):
            abort(Response("This application answers only its own pages.\n", 403, mimetype="text/plain"))
        # Cookies are shared between ports, and two applications may be running.
        cookie, offered = f"nedelsky-{self.port}", request.args.get("token")
        if _is_same(offered, self._ticket):
            self._ticket, offered = None, self.token
        if request.method == "GET" and _is_same(offered, self.token):
            # After a link from another site, a redirect would not carry a strict cookie. A refresh does.
            response = Response('<!doctype html><link rel="icon" href="data:,"><a href="/">Continue</a>')
            response.headers["Refresh"] = "0; url=/"
            response.set_cookie(cookie, self.token, httponly=True, samesite="Strict")
            return response
        if not _is_same(request.cookies.get(cookie), self.token):
            message = "Open the whole address that the application printed when it started.\n"
            abort(Response(message, 403, mimetype="text/plain"))
        return None


def with_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    response.headers["Cache-Control"] = "no-store"
    return response


def _is_same(offered: str | None, secret: str | None) -> bool:
    if offered is None or secret is None:
        return False
    return secrets.compare_digest(offered.encode(errors="replace"), secret.encode())
