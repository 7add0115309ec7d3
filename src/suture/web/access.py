"""Who may use the server."""

import binascii
import re
from base64 import b64decode
from dataclasses import dataclass, field
from ipaddress import ip_address
from secrets import compare_digest
from urllib.parse import urlsplit

from suture.base.errors import SutureError
from suture.base.settings import Setting

SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Access:
    """With a token, any client that sends it is admitted. Without one, only this machine is."""

    token: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, host: str, token: str | None) -> "Access":
        """Check the settings. Any ``host`` but a loopback address needs a token."""
        if re.search(r"/|^[^:]*:\d+$", host):
            raise SutureError(
                f"'{host}' is more than an address. Write it like "
                f"{Setting('host', '127.0.0.1')} {Setting('port', 8000)}."
            )
        if not token and not is_loopback(host):
            raise SutureError(
                f"Other machines could reach '{host}', so it needs a token. Set SUTURE_TOKEN to a secret of "
                f"{SHORTEST_TOKEN} or more characters, or leave out {Setting('host')}."
            )
        if token and (len(token) < SHORTEST_TOKEN or not all("!" <= sign <= "~" for sign in token)):
            raise SutureError(
                f"The token needs {SHORTEST_TOKEN} or more ASCII letters, digits or signs, without spaces."
            )
        return cls(token or None)

    def allows_host(self, header: str) -> bool:
        """Check the Host header against DNS rebinding: a hostile site can forge neither it nor a token."""
        try:
            return self.token is not None or is_loopback(urlsplit(f"//{header}").hostname or "")
        except ValueError:
            return False

    def allows_credentials(self, header: str) -> bool:
        """Accept the token by Bearer authentication, or as the Basic password with any user name."""
        if self.token is None:
            return True
        scheme, _, secret = header.encode().partition(b" ")
        if scheme.lower() == b"basic":
            try:
                secret = b64decode(secret).partition(b":")[2]
            except binascii.Error:
                return False
        return scheme.lower() in (b"basic", b"bearer") and compare_digest(secret, self.token.encode())


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
