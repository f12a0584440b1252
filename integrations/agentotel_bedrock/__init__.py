"""Traces Amazon Bedrock's Converse API, through boto3, botocore and aiobotocore."""

from functools import partial
from typing import Any

from agentotel.integration import (
    Exchange,
    Integration,
    Json,
    ModelCalls,
    Patches,
    Streams,
    pick,
    request_step,
    start_exchange,
)
from agentotel_bedrock import converse

_OPERATIONS = ("Converse", "ConverseStream")


def _begin(client: Any, /, operation_name: str, api_params: Json) -> Exchange | None:
    if operation_name not in _OPERATIONS:
        return None
    if client.meta.service_model.service_name != "bedrock-runtime":
        return None
    model = pick(str, api_params, "modelId") or ""
    step = request_step(model, "aws.bedrock", client.meta.endpoint_url)
    return start_exchange(step, converse.ENDPOINT, api_params, operation_name == "ConverseStream")


def _watch(streams: Streams, response: Json, exchange: Exchange) -> None:
    if exchange.streamed:
        streams.watch(response["stream"], exchange, exchange.add_event)
    else:
        exchange.end_with(response)


def _calls(patches: Patches) -> ModelCalls:
    return ModelCalls(_begin, partial(_watch, Streams(patches, "__iter__", "__anext__")))


def _trace_botocore(patches: Patches) -> None:
    patches.wrap("botocore.client", "BaseClient._make_api_call", _calls(patches).call)


def _trace_aiobotocore(patches: Patches) -> None:
    patches.wrap("aiobotocore.client", "AioBaseClient._make_api_call", _calls(patches).call_async)


# Versions from before Converse count as supported, or users of other services would be warned.
_TRACES = "calls of Bedrock's Converse API"
botocore = Integration("botocore.client", "botocore", "1", "2", _trace_botocore, traces=_TRACES)
aiobotocore = Integration(
    "aiobotocore.client", "aiobotocore", "1", "4", _trace_aiobotocore, traces=_TRACES
)
