"""Asks a model at an OpenAI-compatible endpoint. There is no default endpoint."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from agentotel.model import jsontext

KEY_VARIABLE = "AGENTOTEL_API_KEY"
_PATH = "/chat/completions"
_OPENAI = "https://api.openai.com/v1"
_CONNECT_SECONDS = 10
_MAX_DETAIL = 300
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_HINTS = {
    401: f"set {KEY_VARIABLE} to the endpoint's key",
    403: f"check the key in {KEY_VARIABLE}",
    404: "check the model's name, and the URL, which usually ends in /v1",
}


class ChatError(Exception):
    """Its text is for the user, and never holds the key."""

    def __init__(self, message: str, lasting: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting
        """Another question would fail in the same way."""


class ChatClient:
    """`endpoint` is a base URL such as `http://localhost:11434/v1`. Threads may share a client."""

    def __init__(self, endpoint: str, model: str, timeout: float = 120, retries: int = 2) -> None:
        try:
            parts = urlsplit(endpoint.strip())
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ChatError(f"the endpoint must be a URL such as {_OPENAI}", lasting=True)
        base = parts.path.rstrip("/").removesuffix(_PATH)
        self.model = model
        self.endpoint = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{base}"
        """Without its password and query, so it can be shown."""
        self._url = parts._replace(path=base + _PATH).geturl()
        self._key = _key_for(self.endpoint)
        self._timeout = timeout
        self._options: dict[str, Any] = {"temperature": 0}
        self._session = requests.Session()
        self._session.headers["Content-Type"] = "application/json"
        if self._key:
            self._session.headers["Authorization"] = f"Bearer {self._key}"
        retry = Retry(
            total=retries,
            read=False,
            backoff_factor=0.5,
            allowed_methods=None,
            status_forcelist=(429, 500, 502, 503, 504),
            raise_on_status=False,
        )
        self._session.mount(f"{parts.scheme}://", HTTPAdapter(max_retries=retry))

    def complete(self, messages: list[dict[str, str]], schema: dict[str, Any] | None = None) -> str:
        """Return the text of the model's reply, held to a JSON Schema if the server can do that."""
        response = self._post(messages, schema)
        if response.status_code == 400 and "temperature" in response.text:
            self._options = {}  # Reasoning models take only their default.
            response = self._post(messages, schema)
        if response.status_code in (400, 422) and schema:
            response = self._post(messages, None)
        if response.status_code != 200:
            raise self._refusal(response)
        match jsontext.parse(response.content.decode(errors="replace")):
            case {"choices": [{"finish_reason": "length"}, *_]}:
                raise ChatError(f"{self.model} ran out of tokens before the end of its reply")
            case {"choices": [{"message": {"content": str(text)}}, *_]} if text.strip():
                return _THINKING.sub("", text).strip()
            case {"choices": _}:
                raise ChatError(f"{self.model} replied with no text")
        raise ChatError(f"{self.endpoint} did not answer with a chat completion: {_HINTS[404]}")

    def _post(
        self, messages: list[dict[str, str]], schema: dict[str, Any] | None
    ) -> requests.Response:
        body = {"model": self.model, "messages": messages, **self._options}
        if schema:
            form = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        try:
            return self._session.post(
                self._url,
                data=jsontext.dump(body).encode(),
                timeout=(_CONNECT_SECONDS, self._timeout),
                # A redirect would take the content to a place that the user did not name.
                allow_redirects=False,
            )
        except requests.ReadTimeout:
            raise ChatError(f"{self.endpoint} gave no reply in {self._timeout:g} s") from None
        except requests.RequestException as error:
            # Its own text may quote the URL's query or a header.
            cause = re.search(r"(?:\[Errno -?\d+\]|\[SSL: \w+\]) ([\w :,-]+)", str(error))
            problem = cause[1].strip() if cause else type(error).__name__
            raise ChatError(f"cannot reach {self.endpoint}: {problem}", lasting=True) from None

    def _refusal(self, response: requests.Response) -> ChatError:
        status = response.status_code
        match jsontext.parse(response.text):
            case {"error": {"message": str(detail)}} | {"error": str(detail)}:
                pass
            case _:
                detail = response.text if len(response.text) <= _MAX_DETAIL else response.reason
        detail = detail.replace(self._key, "***") if self._key else detail
        said = [" ".join(detail.split())[:_MAX_DETAIL].rstrip("."), _HINTS.get(status)]
        message = f"{self.endpoint} answered {status}: {'; '.join(filter(None, said))}"
        return ChatError(message, lasting=status in _HINTS or response.is_redirect)


def _key_for(endpoint: str) -> str:
    """OPENAI_API_KEY goes only to the endpoint that OpenAI's own client would send it to."""
    its_own = (os.environ.get("OPENAI_BASE_URL") or _OPENAI).rstrip("/") == endpoint
    key = os.environ.get(KEY_VARIABLE) or (os.environ.get("OPENAI_API_KEY", "") if its_own else "")
    if not (key.isascii() and key.strip().isprintable()):
        raise ChatError("the API key has a character that no key has; copy it again", lasting=True)
    return key.strip()
