import numpy as np
import pytest

from whatsig.channel.receiver import receive
from whatsig.identify.isolate import isolate
from whatsig.identify.verify import walsh
from whatsig.params.channel import Channel

TWINS = ("olivia-8-250", "contestia-8-250")


def checks(audio, channel):
    clean = audio.reshape(6, -1)
    received = receive(clean, np.tile([1375, 1625], (6, 1)), channel, np.random.default_rng(0))
    return np.array([walsh.check(isolate(row), TWINS) for row in received.audio])


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize(
    "channel",
    [
        Channel(snr_db=(-6, -6)),
        Channel(snr_db=(10, 10), fading=1),
        Channel(snr_db=(0, 0), inverted=1),
    ],
)
def test_the_code_tells_olivia_from_contestia(sent, index, channel):
    likelihoods = checks(sent(TWINS[index]), channel)
    assert (likelihoods[:, index] - likelihoods[:, 1 - index]).min() > 3


def test_other_signals_are_evidence_for_neither(sent):
    assert np.abs(np.diff(checks(sent("thor22"), Channel(snr_db=(20, 20))))).mean() < 1
