"""OTLP/gRPC: the same services, token and limits as over HTTP."""

import asyncio
import hmac
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc
from starlette.exceptions import HTTPException

from tracekit._events import as_text
from tracekit._server.intake import (
    BODY_TIMEOUT_S,
    MAX_BODY_BYTES,
    MAX_BUFFERED_BYTES,
    SERVICES,
    Intake,
    Service,
)

# Of these, exporters retry UNAVAILABLE and DEADLINE_EXCEEDED.
_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    408: grpc.StatusCode.DEADLINE_EXCEEDED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    503: grpc.StatusCode.UNAVAILABLE,
}
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_BODY_BYTES),
    # Otherwise two servers can hold one port, and each gets a part of the spans.
    ("grpc.so_reuseport", 0),
)
# A client drops an answer whose trailers pass 8 KiB, and one character can take 12 bytes there.
_MAX_DETAILS = 500


class GrpcReceiver:
    def __init__(self, intake: Intake, token: str | None) -> None:
        self._intake = intake
        self._token = token
        # A message's size is unknown until it is read, so each counts as the largest.
        self._buffers = asyncio.Semaphore(MAX_BUFFERED_BYTES // MAX_BODY_BYTES)

    @asynccontextmanager
    async def listening(self, address: str, grace_s: float) -> AsyncIterator[int]:
        """Gives the port. Raises RuntimeError, as gRPC does, if the address cannot be bound."""
        server = grpc.aio.server(handlers=list(map(self._handler, SERVICES)), options=_OPTIONS)
        port = server.add_insecure_port(address)
        await server.start()
        try:
            yield port
        finally:
            await server.stop(grace_s)

    def _handler(self, service: Service) -> Any:
        # Taken as a stream, which is the same on the wire, so that no body is read before the
        # token is checked and there is room for it.
        async def export(_messages: object, context: Any) -> Any:
            try:
                return (await self._export(service, context)).SerializeToString()
            except HTTPException as refusal:
                details = as_text(refusal.detail)[:_MAX_DETAILS]
                await context.abort(_CODES[refusal.status_code], details)

        methods = {"Export": grpc.stream_unary_rpc_method_handler(export)}
        return grpc.method_handlers_generic_handler(service.grpc_name, methods)

    async def _export(self, service: Service, context: Any) -> Any:
        self._check_token(dict(context.invocation_metadata()).get("authorization", ""))
        async with self._buffers:
            try:
                body = await asyncio.wait_for(context.read(), BODY_TIMEOUT_S)
            except TimeoutError:
                raise HTTPException(
                    408, f"The body did not arrive in {BODY_TIMEOUT_S} s."
                ) from None
            if body is grpc.aio.EOF:
                raise HTTPException(400, "The request has no message.")
            return await self._intake.accept(service, partial(service.signal.decode_protobuf, body))

    def _check_token(self, header: str) -> None:
        scheme, _, credentials = header.partition(" ")
        offered = credentials.strip() if scheme.lower() == "bearer" else ""
        if self._token and not hmac.compare_digest(offered.encode(), self._token.encode()):
            raise HTTPException(
                401, "Send the server's token in the header `authorization: Bearer TOKEN`."
            )
