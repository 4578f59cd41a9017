"""Run one fldigi on a screen of its own.

fldigi's XML-RPC server listens on every interface, so this must only be used in a process that
has a network to itself: one that was started behind `isolation.ISOLATE`.
"""

import os
import subprocess
import sys
import threading
import xmlrpc.client
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception_type, retry_if_result, stop_after_delay
from tenacity.wait import wait_fixed

T = TypeVar("T")

SERVER = "http://127.0.0.1:7362"
PREFS_HEADER = "; FLTK\n;\n;\n\n[.]\n\n"
SETTINGS: dict[str, float | str] = {
    "AUDIOIO": 3,  # files only
    "MYCALL": "N0CALL",
    "TX_TIMEOUT": 0,
    "HELLXMTIDLE": 1,  # dots, not silence
    "TRANSMITRSID": 0,
    "HIGHFREQCUTOFF": 4000,
    "SAMPLECONVERTER": 3,  # sample and hold, which is exact at the modem's own rate
    "CHECK_FOR_UPDATES": 0,
    "USEPSKREP": 0,
    "AUTOEXTRACT": 0,  # or text off the air could make it write files, and start flmsg
    "CLIENT_TO_FLRIG": 0,
    "DXC_AUTO_CONNECT": 0,
}
RTTY_BAUD_SETTING = {45.45: 1, 50: 2, 56: 3, 75: 4, 100: 5, 110: 6, 150: 7, 200: 8, 300: 9}
RTTY_CUSTOM_SHIFT = 10
"""As `RTTYSHIFT`, one past the list of shifts, which means `RTTYCUSTOMSHIFT`."""
SCREEN = "Xvfb -displayfd 1 -nolisten tcp -nolisten unix -noreset -extension GLX"
AUDIO_MENU_Y = {"TX generate": 132, "Playback": 153}


def wait_for(probe: Callable[[], T], what: str, seconds: float = 30) -> T:
    def give_up(_: object) -> None:
        sys.exit(f"no {what} after {seconds} s")

    not_yet = retry_if_result(lambda result: not result) | retry_if_exception_type(OSError)
    stop = stop_after_delay(seconds)
    return Retrying(retry=not_yet, stop=stop, wait=wait_fixed(0.05), retry_error_callback=give_up)(
        probe
    )


@contextmanager
def running(
    home: Path, modem: str, settings: Mapping[str, float | str], macro: str = ""
) -> Iterator[Any]:
    """Yield the XML-RPC proxy of a new fldigi, which is set to a modem and has a macro 0.

    Settings in capitals are those of fldigi_def.xml; the others are those of fldigi.prefs.
    """
    # In a container loopback is up already, and this is refused.
    subprocess.run(["ip", "link", "set", "lo", "up"], check=False, stderr=subprocess.DEVNULL)
    with ExitStack() as stack:
        _write_home(home, {**SETTINGS, **stack.enter_context(_logbook()), **settings}, macro)
        display = _start(stack, SCREEN.split(), stdout=subprocess.PIPE).stdout
        assert display is not None
        os.environ.update(HOME=str(home), DISPLAY=f":{int(display.readline())}")
        os.environ["LC_ALL"] = "C"  # Its dialogs are found by their English titles.
        command = ["fldigi", "--config-dir", str(home / ".fldigi")]
        process = _start(stack, command, cwd=home, stdout=subprocess.DEVNULL)
        fldigi: Any = xmlrpc.client.ServerProxy(SERVER)
        wait_for(lambda: process.poll() is not None or fldigi.fldigi.version(), "answer", 60)
        if process.poll() is not None:
            sys.exit(f"it ended at once, with status {process.returncode}")
        if fldigi.modem.set_by_name(modem) == "No such modem":
            sys.exit(f"fldigi has no modem {modem}")
        wait_for(lambda: fldigi.modem.get_name() == modem, f"modem {modem}")
        fldigi.main.set_afc(False)
        yield fldigi


class _NoMethods(BaseHTTPRequestHandler):
    """fldigi's request is not well-formed XML, so an XML-RPC server cannot answer it."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        reply = xmlrpc.client.dumps(([],), methodresponse=True).encode()
        self.send_response_only(200)
        self.send_header("Content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


@contextmanager
def _logbook() -> Iterator[dict[str, float]]:
    """Yield the settings for a remote logbook that only says that it is there.

    Without one, fldigi spends half of its start on freeing and allocating 100,000 blank contacts.
    """
    with TCPServer(("127.0.0.1", 0), _NoMethods) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield {"XML_LOGBOOK": 1, "XMLLOG_PORT": server.server_address[1]}


def _write_home(home: Path, settings: dict[str, float | str], macro: str) -> None:
    """Write the settings, which also keep the first-run wizard away, and macro 0."""
    body = "".join(f"<{key}>{value}</{key}>\n" for key, value in settings.items() if key.isupper())
    state = "".join(f"{key}:{value}\n" for key, value in settings.items() if key.islower())
    files = {
        ".fldigi/fldigi_def.xml": f"<FLDIGI_DEFS>\n{body}</FLDIGI_DEFS>\n",
        ".fldigi/macros/macros.mdf": f"//fldigi macro definition file extended\n/$ 0 i\n{macro}\n",
        ".fltk/fltk.org/fltk.prefs": f"{PREFS_HEADER}[./options]\n\nFNFCUsesGTK:0\n",
    }
    if state:
        files[".fldigi/fldigi.prefs"] = f"{PREFS_HEADER}version:4.1\ndual_channels:YES\n{state}"
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)


def _start(stack: ExitStack, command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **options)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def xdotool(words: str) -> list[str]:
    command = ["xdotool", *words.split()]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def main_window() -> str:
    return wait_for(lambda: xdotool("search --onlyvisible --name ^fldigi"), "window")[0]


def open_audio_file(item: str) -> None:
    """Click an item of File > Audio, which have no XML-RPC calls, and accept the file's name."""
    window, y = main_window(), AUDIO_MENU_Y[item]
    move = f"mousemove --window {window}"

    def menu_under_pointer(moves: str) -> bool:
        return f"window:{window}" not in xdotool(f"{moves} getmouselocation")

    # Keys get lost in the menus of a busy fldigi; the pointer can wait for them.
    xdotool(f"{move} 20 10 sleep 0.3 click 1")
    wait_for(lambda: menu_under_pointer(f"{move} 50 110"), "menu", 10)
    hover = f"{move} 50 110 {move} 52 112 sleep 0.2 {move} 190 {y}"
    wait_for(lambda: menu_under_pointer(hover), "submenu", 10)
    xdotool(f"{move} 192 {y + 1} sleep 0.1 click 1")
    dialog = wait_for(lambda: xdotool("search --onlyvisible --name Audio.file"), "dialog", 20)[0]
    xdotool(f"mousemove --window {dialog} 100 100 sleep 0.5 key Return")
