"""`whatsig serve`."""

import socket
import sys
import threading
from contextlib import suppress

import click

from whatsig.cli.options import load_classifier, model_option
from whatsig.errors import WhatsigError


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to bind to.")
@click.option("--port", type=click.IntRange(0, 65535), default=8273, help="0 picks a free one.")
@click.option(
    "--limit", type=click.IntRange(1), default=200, metavar="MB", help="The largest upload."
)
@click.option("--open", "browse", is_flag=True, help="Open the page in a browser.")
@model_option
def serve(host: str, port: int, limit: int, browse: bool, model: str | None) -> None:
    """Name signals in a browser: from a file, a microphone or a tab."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listening = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # The second is for a name such as a..b.
        cause = str(getattr(error, "strerror", "not an address")).partition(" (")[0].lower()
        raise WhatsigError(f"cannot serve at {host}:{port}: {cause}; see --host, --port") from None
    classifier = load_classifier(model)
    import webbrowser

    import uvicorn

    from whatsig.web.app import create_app
    from whatsig.web.guard import is_loopback
    from whatsig.web.stream import LARGEST_MESSAGE

    address, port = listening.getsockname()[:2]
    if not is_loopback(address):
        print(
            "whatsig: there is no login; anyone who reaches this port can use it", file=sys.stderr
        )
    config = uvicorn.Config(
        create_app(classifier, address if is_loopback(address) else host, limit),
        log_level="warning",
        proxy_headers=False,
        ws_max_size=LARGEST_MESSAGE,
        ws_per_message_deflate=False,
        ws_ping_timeout=None,  # An answer to a ping may wait behind minutes of audio.
    )
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    url = f"http://[{name}]:{port}/" if ":" in name else f"http://{name}:{port}/"
    print(f"whatsig is at {url} (Ctrl-C stops it)", flush=True)
    if browse:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listening])
