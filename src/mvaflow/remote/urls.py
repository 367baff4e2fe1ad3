"""The name under which a URL is stored and shown. It has neither the password nor the query.

Those go into the environment, which jobs inherit and nothing records. The name then ends in ?hidden1,
?hidden2, ..., since a query may also be all that tells two files apart.
"""

import json
import os
import re

import xxhash

from mvaflow.errors import InputError

_SCHEMES = ("root", "https", "http")
_URL = re.compile(
    r"(?P<scheme>[a-zA-Z][\w+]+)://(?:(?P<user>[^/?]*)@)?(?P<host>[^/?]*)(?P<path>[^?]*)\??(?P<query>.*)",
    re.DOTALL,
)
_HOST = re.compile(r"([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?")
_HIDDEN = re.compile(r"hidden\d+")
_MOST_HIDDEN = 500
"""For each server. The environment of a process has little room."""


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def split(url: str) -> tuple[str, str, str, str, str]:
    """The scheme, the user with any password, the host with any port, the path and the query."""
    parts = _URL.match(url)
    assert parts
    return parts["scheme"].lower(), parts["user"] or "", parts["host"], parts["path"], parts["query"]


def public_name(url: str) -> str:
    """Puts the credentials where `full_url` finds them, in this process and in those that it starts."""
    scheme, user, host, path, query = split(url)
    if scheme not in _SCHEMES:
        raise InputError(f"{scheme}:// files cannot be read. Give a path, or a root:// or https:// URL.")
    if not _HOST.fullmatch(host) or not path.strip("/"):  # What stands for the host may be half a password.
        raise InputError(
            f"a URL has the form {scheme}://host/path. In a password, write / as %2F and ? as %3F."
        )
    name = f"{scheme}://{host}{path}"
    if not user and (not query or _HIDDEN.fullmatch(query)):
        return f"{name}?{query}" if query else name
    secret = json.dumps([user, query])
    for mark in (f"hidden{number + 1}" for number in range(_MOST_HIDDEN)):
        if os.environ.setdefault(_variable(scheme, host, mark), secret) == secret:
            return f"{name}?{mark}"
    raise InputError(f"at most {_MOST_HIDDEN} URLs of {host} can differ in their passwords or queries.")


def full_url(name: str) -> str:
    scheme, _, host, path, mark = split(name)
    if not mark:
        return name
    if (secret := os.environ.get(_variable(scheme, host, mark))) is None:
        raise InputError(
            f"{name} stands for a URL with a password or a query, which are not stored. Give the whole URL "
            "in the config, and let a cluster's jobs inherit the environment."
        )
    user, query = json.loads(secret)
    return f"{scheme}://{user}{'@' * bool(user)}{host}{path}{'?' * bool(query)}{query}"


def without_credentials(text: str) -> str:
    """For a message that quotes what the user wrote, which may be cut short."""
    return re.sub(r"(?<=\w://)[^\s'\"]+", "...", text)


def _variable(scheme: str, host: str, mark: str) -> str:
    return f"MVAFLOW_{mark}_{xxhash.xxh3_64_hexdigest(f'{scheme}://{host}'.encode())}".upper()
