"""Set a running fldigi's modem and carrier to the signal that is being heard."""

import http.client
import math
import xmlrpc.client
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit
from xml.parsers.expat import ExpatError

from whatsig.catalog import MODES
from whatsig.errors import WhatsigError
from whatsig.exports.words import details
from whatsig.identify.signal import Signal
from whatsig.live.follow import Update

ADDRESS, PORT = "127.0.0.1", 7362
TIMEOUT_S = 2.0
CONFIDENT = 0.9
STEADY_S = 2.0
"""How long the answer must have been confident, and the same."""
DWELL_S = 10.0
"""The least time between two switches."""
CARRIER_ERROR_HZ = 5
"""With a twentieth of the signal's width: nearer than this, fldigi's own tuning is trusted."""
ANSWERS_BY_ITSELF = ("fsq",)
"""fldigi can reply to FSQ's directed messages, and so a switch to it could start a transmission."""
FAULTS = (OSError, xmlrpc.client.Error, http.client.HTTPException, ExpatError)


class _Transport(xmlrpc.client.Transport):
    def make_connection(self, host: Any) -> http.client.HTTPConnection:
        connection = super().make_connection(host)
        connection.timeout = TIMEOUT_S
        return connection


def connect(address: str = ADDRESS) -> Any:
    """Return a proxy for the fldigi at HOST or HOST:PORT, which has answered."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port or PORT
    except ValueError:
        host = None
    if not host or parts.path or parts.username:
        raise WhatsigError(f"{address!r} is not an address such as {ADDRESS}:{PORT}")
    place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    fldigi = xmlrpc.client.ServerProxy(f"http://{place}", _Transport())
    try:
        fldigi.fldigi.version()
    except (*FAULTS, ValueError) as error:
        raise WhatsigError(f"no fldigi answers at {place}; start it first") from error
    return fldigi


@dataclass(frozen=True)
class _Choice:
    id: int
    mode: str


class Steering:
    """Follows one transmission at a time, and leaves fldigi to its operator once it is set."""

    def __init__(self, fldigi: Any) -> None:
        self._fldigi, self._lost = fldigi, False
        self._since: dict[_Choice, float] = {}
        self._abandoned: set[_Choice] = set()
        self._chosen: _Choice | None = None
        self._switched_s = self._retry_s = -math.inf

    def steer(self, current: Sequence[Update], now_s: float) -> str | None:
        """Take the transmissions that have not ended. Return a line on what was done, if any."""
        if not (ready := self._ready(current, now_s)) or now_s < self._retry_s:
            return None
        try:
            notice = self._switch(ready, now_s)
        except FAULTS:
            notice, self._lost = None if self._lost else "fldigi has stopped answering", True
            self._retry_s = now_s + DWELL_S  # Each try at a hung fldigi holds the audio up.
        else:
            self._lost = False
        return notice

    def _ready(self, current: Sequence[Update], now_s: float) -> dict[_Choice, Signal]:
        """Return the signals that fldigi may be switched to now."""
        on_air = [each for each in current if each.on_air(now_s)]
        sure = {
            _Choice(each.id, signal.mode): signal
            for each in on_air
            if (signal := each.signal).confidence >= CONFIDENT and _is_fldigis(signal.mode)
        }
        self._since = {choice: self._since.get(choice, now_s) for choice in sure}
        ids = {each.id for each in current}
        self._abandoned = {choice for choice in self._abandoned if choice.id in ids}
        held = next((each.id for each in on_air if self._chosen and each.id == self._chosen.id), 0)
        return {
            choice: signal
            for choice, signal in sure.items()
            if now_s >= max(self._since[choice] + STEADY_S, self._switched_s + DWELL_S)
            and held in (0, choice.id)
            and choice != self._chosen
            and choice not in self._abandoned
        }

    def _switch(self, ready: dict[_Choice, Signal], now_s: float) -> str | None:
        main, modem = self._fldigi.main, self._fldigi.modem
        name, carrier_hz = modem.get_name(), modem.get_carrier()

        def is_tuned(signal: Signal) -> bool:
            return _is_near(signal, carrier_hz) and MODES[signal.mode].fldigi_modem == name

        # The station that fldigi already copies, such as the other side of a contact, comes first.
        choice = max(ready, key=lambda each: (is_tuned(ready[each]), ready[each].snr_db))
        signal = ready[choice]
        if main.get_trx_status() != "rx" or main.get_trx_state() != "RX":
            return None
        notice = None if is_tuned(signal) else self._set(signal, name)
        if self._chosen and self._chosen.id == choice.id:
            self._abandoned.add(self._chosen)
        self._chosen, self._switched_s = choice, now_s if notice else self._switched_s
        return notice

    def _set(self, signal: Signal, old_name: str) -> str:
        main, modem, mode = self._fldigi.main, self._fldigi.modem, MODES[signal.mode]
        if old_name != mode.fldigi_modem:
            modem.set_by_name(mode.fldigi_modem)
            if modem.get_name() != mode.fldigi_modem:
                return f"this fldigi has no modem for {mode.name}"
        modem.set_carrier(round(signal.center_hz))
        if signal.sideband:  # fldigi turns its modems round itself when the rig is on LSB.
            main.set_reverse((signal.sideband == "reversed") ^ (main.get_wf_sideband() == "LSB"))
        notice = f"fldigi is set to {mode.name} at {(carrier_hz := modem.get_carrier())} Hz"
        if not _is_near(signal, carrier_hz):  # Its waterfall's edges, or a mode's fixed carrier.
            notice += f", but its settings keep it from the signal at {signal.center_hz:.0f} Hz"
        if signal.shift_hz and not mode.baud:  # Its XML-RPC has no call for RTTY's speed and shift.
            notice += f"; choose {details(signal)} there"
        return notice


def _is_near(signal: Signal, carrier_hz: float) -> bool:
    return abs(signal.center_hz - carrier_hz) < CARRIER_ERROR_HZ + signal.bandwidth_hz / 20


def _is_fldigis(mode: str) -> bool:
    return mode in MODES and bool(MODES[mode].fldigi_modem) and mode not in ANSWERS_BY_ITSELF
