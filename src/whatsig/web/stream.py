"""The WebSocket that takes live audio and answers as `whatsig listen --json` does."""

import asyncio
from contextlib import suppress

from fastapi import WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from starlette.types import Message

from whatsig.errors import WhatsigError
from whatsig.identify.classify import Classifier
from whatsig.live.listener import Listener
from whatsig.live.pipe import PCM
from whatsig.web import guard
from whatsig.web.pictures import LiveWaterfall

MOST_STREAMS = 8
LARGEST_MESSAGE = 2**20


class Streams:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier, self._open = classifier, 0

    async def listen(self, socket: WebSocket, rate: int, waterfall: bool = False) -> None:
        await socket.accept()
        self._open += 1
        with suppress(WebSocketDisconnect):
            try:
                if self._open > MOST_STREAMS:
                    raise WhatsigError(f"the server already listens to {MOST_STREAMS} streams")
                await self._answer(socket, rate, waterfall)
            except WhatsigError as error:
                await socket.send_json({"error": str(error)})
            finally:
                self._open -= 1
            await socket.close()

    async def _answer(self, socket: WebSocket, rate_hz: int, waterfall: bool) -> None:
        listener, rest = Listener(self._classifier, rate_hz), b""
        spectra = LiveWaterfall(rate_hz)
        while (data := (message := await _receive(socket)).get("bytes")) is not None:
            chunk = PCM.decode(rest := rest + data)[:, 0]
            rest = rest[len(chunk) * PCM.sample_bytes :]
            if waterfall and (levels := spectra.feed(chunk)):
                await socket.send_bytes(levels)
            for tick in await run_in_threadpool(listener.feed, chunk):
                await socket.send_json(
                    {
                        "now_s": tick.now_s,
                        "peak_db": tick.peak_db,
                        "level": tick.level,
                        "signals": [each.to_json() for each in tick.updates],
                    }
                )
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        updates = await run_in_threadpool(listener.flush)
        await socket.send_json({"signals": [each.to_json() for each in updates]})


async def _receive(socket: WebSocket) -> Message:
    """A client that has gone without a word must not keep its place for ever."""
    try:
        return await asyncio.wait_for(socket.receive(), guard.STALLED_S)
    except TimeoutError:
        raise WhatsigError(f"no audio has arrived for {guard.STALLED_S:g} s") from None
