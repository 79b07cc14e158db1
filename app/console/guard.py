"""Who may use the console, and what its page may load."""

import base64
import hashlib
import hmac
import ipaddress
import os
import re
import secrets
import socket

from aiohttp import web
from aiohttp.typedefs import Handler

TOKEN_VARIABLE = "POSEWORDS_CONSOLE_TOKEN"
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    """Admits the console's own page, under a name of this machine.

    It also asks for a `token` beyond loopback, and if the service has keys: no one should get in by borrowing ours.
    """

    def __init__(self, bind: str, address: str, port: int, keyed: bool) -> None:
        self._local = ipaddress.ip_address(address).is_loopback
        self.token = None if self._local and not keyed else os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(18)
        self._cookie = f"posewords-{port}"  # browsers share a host's cookies among its ports
        self._names = {"localhost", bind.lower()}
        if not self._local:
            machine = socket.gethostname().lower()
            self._names |= {machine, machine.partition(".")[0] + ".local"}

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Refuse a request, or hand it on."""
        if not self._is_ours(request):
            raise web.HTTPForbidden(text="Unexpected Host. Use the address that posewords printed.")
        own = f"http://{request.host}"
        from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if request.headers.get("Origin", own) != own or (from_elsewhere and request.path != "/"):
            raise web.HTTPForbidden(text="Other sites may not use the console.")
        if self.token is None:
            return await handler(request)
        if self._is_token(request.query.get("token", "")):
            # Not a redirect: after a link from another site, that would arrive without the strict cookie.
            response = web.Response(text="Opening the console.", headers={"Refresh": "0; url=/"})
            response.set_cookie(self._cookie, self.token, httponly=True, samesite="Strict")
            return response
        if not self._is_token(request.cookies.get(self._cookie, "")):
            raise web.HTTPForbidden(text="This console needs its token. Use the whole address that posewords printed.")
        return await handler(request)

    def _is_ours(self, request: web.Request) -> bool:
        """Another site can point its own name at this machine, but cannot serve a page from our numeric address."""
        try:
            name = request.url.host or ""
            return name in self._names or ipaddress.ip_address(name).is_loopback or not self._local
        except ValueError:
            return False

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(ascii(given), ascii(self.token))


def headers_for(page: str) -> dict[str, str]:
    """The headers of every response. The only inline script that they allow is this page's import map."""
    (imports,) = re.findall(r'<script type="importmap">(.*?)</script>', page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
    return _HEADERS | {"Content-Security-Policy": f"{_POLICY}; script-src 'self' 'sha256-{digest}'"}
