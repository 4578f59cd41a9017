"""Run as a program, this drives a real fldigi and `listen --fldigi` in a network of their own."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from whatsig.catalog import family_of
from whatsig.errors import WhatsigError
from whatsig.identify.signal import Signal
from whatsig.live.follow import Update
from whatsig.live.steer import Steering, connect
from whatsig.sources.fldigi import headless
from whatsig.sources.fldigi.isolation import ISOLATE, SYSTEM_PATH


def operate(home, pcm):
    """Play 15 s at a time, and print fldigi's state after each. The fourth time, it transmits."""
    command = ["whatsig", "listen", "-", "--rate", "8000", "--json", "--fldigi"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        headless.running(home, "MFSK16", {}) as fldigi,
        subprocess.Popen(command, **pipes) as child,
    ):
        for turn, (piece, end_s) in enumerate([(0, 12), (1, 27), (2, 42), (0, 57)]):
            if turn == 3:
                fldigi.main.tune()
                headless.wait_for(lambda: fldigi.main.get_trx_state() == "TX", "carrier")
            child.stdin.write(pcm[piece * 240_000 :][:240_000])
            child.stdin.flush()
            assert any(json.loads(line)["end_s"] >= end_s for line in child.stdout)
            modem = fldigi.modem
            print(json.dumps([modem.get_name(), modem.get_carrier(), fldigi.main.get_trx_state()]))
        child.stdin.close()
        child.stdout.read()


def test_real_fldigi_is_switched_to_each_in_turn_but_not_while_it_transmits(three, tmp_path):
    result = subprocess.run(
        [*ISOLATE, sys.executable, __file__, tmp_path],
        input=three.pcm.tobytes(),
        env={**os.environ, "PATH": f"{os.environ['PATH']}:{SYSTEM_PATH}"},
        capture_output=True,
        timeout=300,
    )
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        ["BPSK31", pytest.approx(1000, abs=5), "RX"],
        ["OLIVIA-8/250", pytest.approx(1700, abs=10), "RX"],
        ["RTTY", pytest.approx(2100, abs=5), "RX"],
        ["RTTY", pytest.approx(2100, abs=5), "TX"],
    ], result.stderr
    assert result.stderr.count(b"fldigi is set to") == 3


class Fldigi:
    """Only the calls that steering may make: any other, such as `main.tx`, is an error."""

    def __init__(self, name="NULL", carrier=1500, sideband="USB"):
        self.name, self.carrier, self.state, self.reverse, self.switches = (
            name,
            carrier,
            "RX",
            0,
            [],
        )
        self.modem = SimpleNamespace(
            get_name=self.answer,
            get_carrier=lambda: self.carrier,
            set_by_name=lambda name: setattr(self, "name", name),
            set_carrier=lambda hz: (setattr(self, "carrier", hz), self.switches.append(self.name)),
        )
        self.main = SimpleNamespace(
            get_trx_state=lambda: self.state,
            get_trx_status=lambda: self.state.lower(),
            get_wf_sideband=lambda: sideband,
            set_reverse=lambda on: setattr(self, "reverse", on),
        )

    def answer(self):
        if self.state == "gone":
            raise ConnectionRefusedError
        return self.name


def run(steering, seconds, *on_air, **fields):
    """Each of `on_air` is an id, a mode, a centre and an SNR."""
    fields = {"confidence": 0.99, "bandwidth_hz": 100, "start_s": 0, "alternatives": [], **fields}
    notices = []
    for now_s in seconds:
        current = [
            Update(
                id_, Signal(mode, family_of(mode), center_hz=hz, snr_db=db, end_s=now_s, **fields)
            )
            for id_, mode, hz, db in on_air
        ]
        notices.append(steering.steer(current, now_s))
    return [notice for notice in notices if notice]


def test_doubt_a_flicker_and_modes_that_it_must_not_set_change_nothing():
    steering = Steering(fldigi := Fldigi())
    run(steering, range(20), (1, "rtty", 1000, 10), confidence=0.8)
    for now_s in range(20, 40):
        run(steering, [now_s], (2, ["thor16", "dominoex16"][now_s // 2 % 2], 1000, 10))
    run(steering, range(40, 60), (3, "ft8", 900, 9), (4, "unknown", 1500, 9), (5, "fsq", 2000, 9))
    assert fldigi.switches == []


def test_it_stays_with_a_transmission_until_that_ends():
    steering, weak, strong = Steering(fldigi := Fldigi()), (1, "cw", 700, 0), (2, "rtty", 2000, 30)
    run(steering, range(5), weak)
    fldigi.carrier = 720  # The operator's own tuning is left alone too.
    run(steering, range(5, 60), weak, strong)
    assert (fldigi.switches, fldigi.carrier) == (["CW"], 720)
    run(steering, [60], strong)
    assert (fldigi.switches, fldigi.carrier) == (["CW", "RTTY"], 2000)


def test_it_corrects_itself_but_never_goes_back():
    steering = Steering(fldigi := Fldigi())
    for turn, mode in enumerate(["thor16", "dominoex16"] * 3):
        run(steering, range(20 * turn, 20 * turn + 20), (1, mode, 1000, 10))
    assert fldigi.switches == ["THOR16", "DOMX16"]


def test_the_station_that_fldigi_copies_comes_before_a_stronger_one():
    steering = Steering(fldigi := Fldigi("BPSK31", 1002))
    run(steering, range(30), (1, "bpsk31", 1000, 0), (2, "rtty", 2000, 30))
    assert fldigi.switches == []


def test_it_waits_for_the_end_of_a_transmission_and_for_a_lost_fldigi():
    steering = Steering(fldigi := Fldigi())
    fldigi.state = "TX"
    assert run(steering, range(10), (1, "cw", 700, 0)) == []
    fldigi.state = "gone"
    assert run(steering, range(10, 20), (1, "cw", 700, 0)) == ["fldigi has stopped answering"]
    fldigi.state = "RX"
    assert run(steering, range(20, 30), (1, "cw", 700, 0)) == ["fldigi is set to CW at 700 Hz"]


def test_a_hung_fldigi_is_not_waited_for_at_every_tick():
    steering, tries = Steering(fldigi := Fldigi()), []
    fldigi.state, fldigi.modem.get_name = "gone", lambda: tries.append(1) or fldigi.answer()
    run(steering, range(30), (1, "cw", 700, 0))
    assert len(tries) == 3


def test_it_says_when_fldigi_keeps_a_mode_at_its_own_carrier():
    fldigi = Fldigi()
    fldigi.modem.set_carrier = lambda hz: None  # as in IFKP, by default
    (notice,) = run(Steering(fldigi), range(5), (1, "ifkp", 900, 9))
    assert "at 1500 Hz, but its settings keep it from the signal at 900 Hz" in notice


@pytest.mark.parametrize(("rig", "reverse"), [("USB", True), ("LSB", False)])
def test_a_reversed_signal_is_turned_round_once(rig, reverse):
    run(
        Steering(fldigi := Fldigi(sideband=rig)), range(5), (1, "rtty", 900, 9), sideband="reversed"
    )
    assert fldigi.reverse is reverse


def test_an_address_without_fldigi_is_refused():
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))  # Ours, and not listening.
        with pytest.raises(WhatsigError, match="no fldigi answers at"):
            connect(f"127.0.0.1:{own.getsockname()[1]}")
    with pytest.raises(WhatsigError, match="not an address"):
        connect("127.0.0.1:port")


if __name__ == "__main__":
    operate(Path(sys.argv[1]), sys.stdin.buffer.read())
