"""Who may call us, and the certificates on both sides."""

import hmac
import ssl
from http import HTTPStatus
from pathlib import Path

from agentotel.collector.otlp.request import Refusal
from agentotel.collector.settings import Settings, SetupError


def check_token(token: str | None, authorization: str) -> None:
    if token is None:
        return
    scheme, _, given = authorization.strip().partition(" ")
    matches = hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())
    if scheme.lower() != "bearer" or not matches:
        raise Refusal(HTTPStatus.UNAUTHORIZED, "send the header `Authorization: Bearer TOKEN`")


def server_context(settings: Settings) -> ssl.SSLContext | None:
    if not settings.tls_cert:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # Without a password, an encrypted key would make OpenSSL wait at a prompt.
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise SetupError(
            f"{settings.tls_cert} and {settings.tls_key} must be a PEM certificate and its "
            f"unencrypted key: {error.strerror}"
        ) from None
    return context


def client_context(authority: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise SetupError(f"{authority} must hold PEM certificates: {error.strerror}") from None
