import ssl

import aiohttp
import grpc
import pytest
import trustme

from agentotel.collector.settings import Address, Settings, SetupError
from tests.collector.conftest import Processor
from tests.collector.support import PROTOBUF, agent_run, encode

TOKEN = "s3cret"
BEARER = {"authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def tls(tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "key.pem")
    return {"tls_cert": tmp_path / "cert.pem", "tls_key": tmp_path / "key.pem"}


@pytest.mark.parametrize(("scheme", "listener"), [("https", "http"), ("grpcs", "grpc")])
@pytest.mark.parametrize("lacking", [None, "forward_ca", "forward_headers"])
async def test_one_processor_reaches_another_with_tls_and_a_token(
    unstarted, hop, tls, tmp_path, scheme, listener, lacking, caplog
):
    await unstarted.start(token=TOKEN, **tls)
    credentials = {"forward_ca": tmp_path / "ca.pem", "forward_headers": BEARER}
    credentials.pop(lacking, None)
    first = Processor(f"{scheme}://{unstarted.bound[listener]}")
    await first.start(**credentials)
    response = await first.post(encode(spans := agent_run(failing=False)))
    arrived = hop.spans
    await first.stop()
    assert (response.status, arrived) == ((503, []) if lacking else (200, spans))
    assert TOKEN not in caplog.text + str(hop.requests)


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer s3cre", "Basic s3cret", "Bearer é"])
async def test_a_wrong_token_gets_nothing(unstarted, hop, header):
    await unstarted.start(token=TOKEN)
    headers = {"Content-Type": PROTOBUF, "Authorization": header}
    body = encode(agent_run())
    assert (await unstarted.request("POST", "/v1/traces", data=body, headers=headers)).status == 401
    assert (await unstarted.request("GET", "/metrics", headers=headers)).status == 401
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await unstarted.call(body, metadata=[("authorization", header.replace("é", "e"))])
    assert refusal.value.code() is grpc.StatusCode.UNAUTHENTICATED
    assert not hop.attempts


async def test_metrics_take_the_token_and_the_health_check_needs_none(unstarted, tls, tmp_path):
    await unstarted.start(token=TOKEN, **tls)
    trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    async with aiohttp.ClientSession(f"https://{unstarted.bound['http']}") as session:
        assert (await session.get("/healthz", ssl=trust)).status == 200
        assert (await session.get("/metrics", ssl=trust, headers=BEARER)).status == 200


def test_listening_beyond_loopback_needs_tls_and_a_token(tls):
    wide, near = Address("0.0.0.0", 4317), Address("::1", 4318)
    for partly in ({}, tls, {"token": TOKEN}):
        with pytest.raises(SetupError, match="other machines can reach"):
            Settings(near, wide, **partly)
    assert Settings(near, wide, token=TOKEN, **tls).grpc == wide
    assert Settings(near, wide, insecure=True).grpc == wide


async def test_a_bad_certificate_is_named(unstarted, tls):
    with pytest.raises(SetupError, match=r"key\.pem must be a PEM certificate"):
        await unstarted.start(tls_cert=tls["tls_key"], tls_key=tls["tls_key"])
    with pytest.raises(SetupError, match=r"key\.pem must hold PEM certificates"):
        await unstarted.start(forward="grpcs://127.0.0.1:1", forward_ca=tls["tls_key"])
