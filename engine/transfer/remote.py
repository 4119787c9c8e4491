"""One file on the hub: its size, its hash, and its bytes from any offset.

huggingface_hub finds the token and describes the file. Its own downloads start again from nothing
in a new process, and cannot be cancelled, so the bytes are fetched here.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from huggingface_hub import constants, get_hf_file_metadata, get_token, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError

from ..errors import MeshFlowError, first_line
from ..hub import Entry

CHUNK = 1 << 20
TIMEOUT = 30  # Seconds of silence


class Interrupted(MeshFlowError):
    """A failure that another try may get past."""


@dataclass(frozen=True)
class RemoteFile:
    entry: Entry
    path: str
    commit: str
    size: int
    etag: str
    token: str | None = field(repr=False)

    @property
    def name(self) -> str:
        return Path(self.path).name

    def chunks(self, start: int) -> Iterator[bytes]:
        """The bytes from `start` to the end. Raises Interrupted if they stop short."""
        url = hf_hub_url(self.entry.repository, self.path, revision=self.commit)
        request = Request(url, headers={"Range": f"bytes={start}-"} if start else {})
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with build_opener(_Redirects).open(request, timeout=TIMEOUT) as response:
                # A server may ignore the range, and send everything.
                position = start if response.status == HTTPStatus.PARTIAL_CONTENT else 0
                while position < self.size:
                    if not (chunk := response.read1(min(CHUNK, self.size - position))):
                        raise Interrupted("the connection was broken")
                    yield chunk[max(start - position, 0) :]
                    position += len(chunk)
        except HTTPError as error:
            error.close()
            raise _refusal(self.entry, self.path, error.code) from None
        except (OSError, HTTPException) as error:
            raise Interrupted(f"the connection failed ({first_line(error)})") from error

    def matches(self, path: Path) -> bool:
        """The hub tags a large file with its SHA-256, and a small one with its hash in git."""
        if path.stat().st_size != self.size:
            return False
        if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", self.etag):
            return True  # A mirror's own tag
        is_small = len(self.etag) == 40
        digest = hashlib.sha1(b"blob %d\0" % self.size) if is_small else hashlib.sha256()
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: digest).hexdigest() == self.etag


def find_files(entry: Entry) -> list[RemoteFile]:
    """All from one commit, even if the repository changes meanwhile."""
    if constants.HF_HUB_OFFLINE:
        raise MeshFlowError("HF_HUB_OFFLINE is set")
    token = _token(entry) if entry.is_gated else None  # A stale token would spoil an open download.
    files, commit = [], "main"
    for path in entry.files:
        url = hf_hub_url(entry.repository, path, revision=commit)
        try:
            found = get_hf_file_metadata(url, token=token or False, timeout=TIMEOUT)
        except HfHubHTTPError as error:
            raise _refusal(entry, path, error.response.status_code) from None
        except Exception as error:  # Each major version has another HTTP library's errors.
            reason = f"Hugging Face cannot be reached ({first_line(error)}). Are you offline?"
            raise MeshFlowError(reason) from error
        if not (found.commit_hash and found.size and found.etag):
            raise MeshFlowError("the answer is not Hugging Face's. Is a proxy in the way?")
        commit = found.commit_hash
        files.append(RemoteFile(entry, path, commit, found.size, found.etag, token))
    return files


def _token(entry: Entry) -> str:
    if not (token := get_token()):
        raise MeshFlowError(
            f"it needs your Hugging Face token. Accept the licence at {entry.page}, "
            "then run `hf auth login` or set HF_TOKEN"
        )
    if not re.fullmatch(r"[!-~]+", token):  # An HTTP library's complaint would quote it.
        raise MeshFlowError("your Hugging Face token has spaces or other stray characters in it")
    return token


def _refusal(entry: Entry, path: str, status: int) -> MeshFlowError:
    if entry.is_gated and status == HTTPStatus.UNAUTHORIZED:
        return MeshFlowError("Hugging Face rejects your token. Run `hf auth login` or set HF_TOKEN")
    if entry.is_gated and status == HTTPStatus.FORBIDDEN:
        return MeshFlowError(
            f"your account has no access yet. Accept the licence at {entry.page}, wait for "
            "approval, and use a token that may read gated repositories"
        )
    if status == HTTPStatus.NOT_FOUND:
        return MeshFlowError(f"{entry.repository} has no file {path}")
    if status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return Interrupted(f"Hugging Face is busy or down (HTTP {status})")
    return MeshFlowError(f"Hugging Face refused the request (HTTP {status})")


class _Redirects(HTTPRedirectHandler):
    """The token follows a redirect within the hub, but never one to the host that stores files."""

    def redirect_request(self, request: Request, *answer: Any) -> Request | None:
        onward = super().redirect_request(request, *answer)
        token = request.get_header("Authorization")
        if onward and token and urlsplit(onward.full_url)[:2] == urlsplit(request.full_url)[:2]:
            onward.add_unredirected_header("Authorization", token)
        return onward
