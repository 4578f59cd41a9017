"""The HTTP API, and the page that uses it."""

import threading
from dataclasses import astuple
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from fastapi import Depends, FastAPI, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import Json, ValidationError
from starlette.exceptions import HTTPException

from whatsig.catalog import MODES
from whatsig.decoding.decode import MARGIN_S, check_host, decode, has_text
from whatsig.errors import WhatsigError, first_fault
from whatsig.identify.classify import Classifier
from whatsig.identify.signal import Signal
from whatsig.recordings.wav import write_wav
from whatsig.web.guard import FORM_BYTES, Guard
from whatsig.web.pictures import picture
from whatsig.web.stream import Streams
from whatsig.web.uploads import Upload
from whatsig.wideband.files import identify_recording
from whatsig.wideband.focus import identify_region
from whatsig.wideband.regions import Region, sound_of

PAGE = Path(__file__).with_name("page")
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
"""Python would ask Windows's registry, which often calls a script plain text."""
LIMIT_MB = 200
MOST_AT_ONCE = 4

Sent = Annotated[Upload, Depends()]


def create_app(classifier: Classifier, host: str = "127.0.0.1", limit_mb: int = LIMIT_MB) -> Guard:
    """Return the ASGI application, for a server that is bound to `host`."""
    app = FastAPI(
        title="whatsig",
        version=version("whatsig"),
        docs_url=None,  # Those pages load their scripts from other sites.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=limit_mb * 10**6 + FORM_BYTES,  # for a body that states no length
        form_limits={"max_files": 8, "max_fields": 32, "max_part_size": FORM_BYTES},
    )
    turn = threading.Semaphore(MOST_AT_ONCE)

    @app.get("/api/about")
    def about() -> dict[str, Any]:
        """The upload limit, why decoding is unavailable if it is, and the modes' names."""
        modes = {id_: {"name": mode.name, "text": has_text(id_)} for id_, mode in MODES.items()}
        return {"limit_bytes": limit_mb * 10**6, "cannot_decode": _lack(), "modes": modes}

    @app.post("/api/identify")
    def identify(upload: Sent) -> dict[str, Any]:
        """The signals in a recording, or in one region of it, strongest first."""
        with turn, upload.opened(upload.region.end_s) as recording:
            if upload.region == Region():
                signals = identify_recording(recording, classifier)
            else:
                signals = identify_region(recording, upload.region, classifier)
        return {"file": upload.main.filename, "signals": [each.to_json() for each in signals]}

    @app.post("/api/waterfall")
    def waterfall(upload: Sent) -> dict[str, Any]:
        """The waterfall of a recording, or of one region of it."""
        with turn, upload.opened(upload.region.end_s) as recording:
            return picture(recording, upload.region)

    @app.post("/api/audio", response_class=Response)
    def audio(upload: Sent, inside: Annotated[Literal["fm", "am"] | None, Form()] = None) -> Any:
        """One region alone, as a WAV file."""
        with turn, upload.opened(upload.region.end_s) as recording:
            wav = recording.path.with_name(f"{recording.path.name}.wav")
            write_wav(wav, sound_of(recording, upload.region, inside))
            return Response(wav.read_bytes(), media_type="audio/wav")

    @app.post("/api/decode")
    def text(upload: Sent, signal: Annotated[Json[Signal], Form()]) -> dict[str, str | None]:
        """The text of a signal that `/api/identify` gave, or null if fldigi gives none."""
        _check(signal)
        with turn, upload.opened(signal.end_s + MARGIN_S) as recording:
            return {"text": decode(recording, [signal], classifier)[0]}

    @app.get("/", include_in_schema=False)
    @app.get("/page/{name}", include_in_schema=False)
    def page(name: str = "index.html") -> Response:
        if not (file := {each.name: each for each in PAGE.iterdir()}.get(name)):
            raise HTTPException(404)
        return Response(file.read_bytes(), media_type=MEDIA_TYPES.get(file.suffix))

    def refuse(_: Request, error: Exception) -> Response:
        status, message = 422, str(error)
        if isinstance(error, RequestValidationError):
            message = first_fault(cast(ValidationError, error)).removeprefix("body.")
        elif isinstance(error, HTTPException):
            status, message = error.status_code, error.detail
        elif isinstance(error, OSError):
            status, message = 507, f"the server cannot hold it: {error.strerror}"
        return JSONResponse({"error": message}, status)

    for kind in (WhatsigError, RequestValidationError, HTTPException, OSError):
        app.add_exception_handler(kind, refuse)
    app.add_api_websocket_route("/api/listen", Streams(classifier).listen)
    return Guard(app, host, limit_mb)


def _check(signal: Signal) -> None:
    if not all(abs(each) < 1e12 for each in astuple(signal) if isinstance(each, int | float)):
        raise WhatsigError("signal: its numbers must be finite, and under 1e12")
    if not (0 <= signal.start_s < signal.end_s and signal.bandwidth_hz > 0):
        raise WhatsigError("signal: it must end after it starts, and have a width")


def _lack() -> str | None:
    try:
        check_host()
    except WhatsigError as error:
        return str(error)
    return None
