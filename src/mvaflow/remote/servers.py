"""One request to a server of each protocol, and what its failure means.

The libraries' messages quote the URL with its credentials, so none of them is passed on.
"""

import errno
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mvaflow.remote.urls import split

_TIMEOUT_SECONDS = 60
_NOT_THERE = "does not exist"
_REFUSED = "cannot be read: the server refuses access. Check the password, token or proxy certificate"


@dataclass(frozen=True)
class Status:
    size: int | None
    version: str
    """What the server changes whenever the content changes; empty if it has no such thing."""


class Http:
    def __init__(self, url: str) -> None:
        self._url, self._files = url, _http_files(encoded="?" in url)

    def status(self) -> Status:
        info = self._files.info(self._url)
        if info.get("mimetype") == "text/html":
            raise IsADirectoryError
        version = info.get("Digest") or info.get("Content-MD5") or info.get("ETag")
        return Status(info["size"], version or info.get("Last-Modified", ""))

    def read(self, start: int, stop: int) -> bytes:
        return self._files.cat_file(self._url, start, stop, headers={"Accept-Encoding": "identity"})

    def reads_ranges(self, size: int) -> bool:
        """Asks for the last byte. A server that ignores the range sends more, and is cut off."""
        headers = {"Range": f"bytes={size - 1}-{size - 1}", "Accept-Encoding": "identity"}
        with self._files.open(self._url, block_size=0, size=size, headers=headers) as stream:
            return len(stream.read(2) + stream.read(1)) == 1

    def download(self, target: Path) -> None:
        self._files.get_file(self._url, str(target), headers={"Accept-Encoding": "identity"})

    @staticmethod
    def diagnose(error: BaseException) -> str | int:
        """Why another attempt would fail too, or else the errno of a failure that may pass."""
        import aiohttp

        if isinstance(error, FileNotFoundError):  # fsspec reports any failure of `info` so.
            return Http.diagnose(error.__cause__) if error.__cause__ else _NOT_THERE
        if isinstance(error, IsADirectoryError):
            return "is a web page, such as a folder's listing or a form to log in. Give the file's own URL"
        if isinstance(error, aiohttp.ClientSSLError):
            return (
                "cannot be read: the server's certificate is not trusted, or it does not speak HTTPS. "
                "SSL_CERT_FILE or SSL_CERT_DIR can name the certificates to trust"
            )
        if isinstance(error, aiohttp.InvalidURL):
            return "is no valid URL"
        if isinstance(error, aiohttp.ClientResponseError):
            if error.status >= 500 or error.status in (408, 429):  # The server is down, slow or busy.
                return errno.EAGAIN
            known = {401: _REFUSED, 403: _REFUSED, 404: _NOT_THERE, 410: _NOT_THERE}
            return known.get(error.status, f"cannot be read: the server answers with {error.status}")
        if isinstance(error, aiohttp.ClientConnectorError):
            return errno.EHOSTDOWN if error.errno == errno.ECONNREFUSED else errno.EHOSTUNREACH
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return "cannot be downloaded: the temporary folder is full. TMPDIR can name another"
        return errno.ETIMEDOUT if isinstance(error, TimeoutError) else errno.ECONNRESET


@cache
def _http_files(encoded: bool) -> Any:
    """A signed query must be sent as it is. `trust_env` heeds ~/.netrc and the variables for proxies."""
    import ssl

    import aiohttp
    from fsspec.implementations.http import HTTPFileSystem

    timeout = aiohttp.ClientTimeout(sock_connect=_TIMEOUT_SECONDS, sock_read=_TIMEOUT_SECONDS)
    return HTTPFileSystem(
        client_kwargs={"timeout": timeout, "trust_env": True},
        encoded=encoded,
        ssl=ssl.create_default_context(),
        skip_instance_cache=True,
    )


class XRootD:
    def __init__(self, url: str) -> None:
        _, user, host, path, query = split(url)
        self._files = _xrootd_files(f"{user}@{host}" if user else host)
        self._path, self._query = path[1:], f"?{query}" if query else ""

    def status(self) -> Status:
        info = self._files.info(self._path + self._query)
        if info["type"] == "directory":
            raise IsADirectoryError
        try:  # The replicas of a file share their checksum, but not their date.
            version = " ".join(self._files.checksum(self._path + self._query))
        except OSError as error:
            if _server_code(error) is None:
                raise
            version = str(info["mtime"])
        return Status(info["size"], version)

    def read(self, start: int, stop: int) -> bytes:
        return self._files.cat_file(self._path + self._query, start, stop)

    def reads_ranges(self, size: int) -> bool:
        return True

    def listing(self) -> dict[str, bool]:
        """Whether each name in this folder is itself a folder."""
        entries = self._files.ls(self._path + self._query, detail=True, force_update=True)
        return {entry["name"].rpartition("/")[2]: entry["type"] == "directory" for entry in entries}

    def release(self) -> None:
        try:
            self._files.invalidate_cache(self._path + self._query)
        except OSError:  # A handle whose connection is lost cannot be closed, but it is forgotten.
            return

    @staticmethod
    def diagnose(error: BaseException) -> str | int:
        if isinstance(error, IsADirectoryError):
            return "is a folder. Name its files, as in *.root"
        code = _server_code(error)
        if code in (3010, 3030) or "Auth failed" in str(error):
            return _REFUSED
        if code in (3000, 3011, 3015, 3016):
            return _NOT_THERE
        if "expired" in str(error):
            return errno.ETIMEDOUT
        return errno.EAGAIN if code else errno.EHOSTUNREACH


def _server_code(error: BaseException) -> int | None:
    """The kXR_ error number, if a server answered at all."""
    found = re.search(r"\[(3\d{3})\]", str(error))
    return int(found[1]) if found else None


@cache
def _xrootd_files(host: str) -> Any:
    # By itself the client tries to connect for ten minutes, and then shuns the server for half an hour.
    for name, value in ("CONNECTIONWINDOW", 20), ("CONNECTIONRETRY", 1), ("STREAMERRORWINDOW", 0):
        os.environ.setdefault(f"XRD_{name}", str(value))
    from fsspec_xrootd import XRootDFileSystem

    return XRootDFileSystem(hostid=host, timeout=_TIMEOUT_SECONDS, listings_expiry_time=0)
