import numpy as np
import pyModeS
import pytest

from whatsig.channel.iq_frames import add_noise
from whatsig.errors import WhatsigError
from whatsig.sources.iq import captures, squitter
from whatsig.sources.iq.transmitters import draw_traits, envelope, receive

SENDERS = 10
PUBLISHED_MESSAGE = bytes.fromhex("8D406B902015A678D4D220AA4BDA")


def nearest_mean_accuracy(features, y):
    """Learn from every other frame, and test on the rest."""
    means = np.stack([features[::2][y[::2] == label].mean(0) for label in range(SENDERS)])
    distances = np.square(features[1::2, None] - means).sum(axis=2)
    return (distances.argmin(axis=1) == y[1::2]).mean()


def best_accuracy(data):
    """The better of two classifiers: on the envelope, which shows bits, and on the spectrum."""
    x = data["x"][:, 0] + 1j * data["x"][:, 1]
    return max(nearest_mean_accuracy(abs(view), data["y"]) for view in (x, np.fft.fft(x)))


@pytest.fixture
def simulated(ingested):
    return lambda **more: ingested(kind="transmitters", transmitters=SENDERS, frames=200, **more)


def test_fingerprints_tell_transmitters_apart(simulated):
    assert best_accuracy(simulated()) > 0.7


@pytest.mark.parametrize(("rate", "length"), [(10e6, 256), (10e6, 668), (2e6, 134)])
def test_without_fingerprints_accuracy_is_chance(simulated, rate, length):
    data = simulated(fingerprint=0, sample_rate_hz=rate, frame_length=length)
    assert best_accuracy(data) == pytest.approx(1 / SENDERS, abs=0.03)


def test_the_same_classifier_would_read_an_address_that_was_left_in(simulated, monkeypatch):
    monkeypatch.setattr(squitter, "kept_samples", lambda rate, length: np.arange(length))
    assert best_accuracy(simulated(fingerprint=0, frame_length=400)) > 0.99


def test_the_public_sets_length_fits_and_a_longer_frame_is_refused(ingested):
    source = {"kind": "transmitters", "transmitters": 2, "frames": 2, "frame_length": 3000}
    assert ingested(**source, sample_rate_hz=50e6)["x"].shape == (4, 2, 3000)
    with pytest.raises(WhatsigError, match="at most 668 at 10 MS/s"):
        ingested(**source)


def test_messages_are_what_a_decoder_expects():
    assert squitter.message(0x406B90, PUBLISHED_MESSAGE[4:11]) == PUBLISHED_MESSAGE
    assert (
        pyModeS.decode(squitter.message(0xABC123, PUBLISHED_MESSAGE[4:11]).hex())["icao"]
        == "ABC123"
    )


def test_pulses_have_their_transmitters_shape():
    time_us = np.arange(-0.3, 0.74, 1e-4)
    traits = draw_traits(5, 1, np.random.default_rng(0))
    for row, pulse in enumerate(envelope(squitter.chips([PUBLISHED_MESSAGE] * 5), time_us, traits)):
        edges = time_us[(pulse > 0.1) & (pulse < 0.9)]
        measured = [(edges < 0.25).sum(), (edges > 0.25).sum(), (pulse > 0.5).sum() - 5000]
        expected = [traits[name][row] for name in ("rise_us", "fall_us", "width_error_us")]
        assert 1e-4 * np.array(measured) == pytest.approx(expected, abs=1e-3)


def write_capture(file, messages, rate, fingerprint=0.3):
    rng, count = np.random.default_rng(0), len(messages)
    x = receive(messages, draw_traits(count, fingerprint, rng), rate, round(150e-6 * rate), rng)
    np.roll(add_noise(x, np.full(count, 25), rng), 40).tofile(file)


@pytest.mark.parametrize("rate", [4e6, 10e6])
def test_a_capture_yields_each_good_frame_once_and_no_bad_one(
    tmp_path, ingested, monkeypatch, rate
):
    monkeypatch.setattr(captures, "CHUNK_SAMPLES", 1777)
    messages = [squitter.message(0xA00000 + n % 3, bytes([n] * 7)) for n in range(30)]
    messages[4] = messages[4][:6] + b"\xff" + messages[4][7:]
    write_capture(tmp_path / "a.cf32", messages, rate)
    data = ingested(
        kind="adsb-captures", paths=[tmp_path / "a.cf32"], sample_rate_hz=rate, datatype="cf32"
    )
    assert data.metadata.classes == ["A00000", "A00001", "A00002"]
    assert list(data["y"]) == [n % 3 for n in range(30) if n != 4]
    chips = np.hypot(*data["x"].transpose(1, 0, 2))[:, 2:80:5]
    assert ((chips > 0.5) == squitter.PREAMBLE).all()


def test_captured_frames_hide_the_address(tmp_path, ingested):
    rng = np.random.default_rng(1)
    addresses = rng.choice(2**24, SENDERS).repeat(200).tolist()
    write_capture(
        tmp_path / "a.cf32", [squitter.message(a, rng.bytes(7)) for a in addresses], 4e6, 0
    )
    source = {"paths": [tmp_path / "a.cf32"], "sample_rate_hz": 4e6, "datatype": "cf32"}
    data = ingested(kind="adsb-captures", frame_length=668, **source)
    assert best_accuracy(data) == pytest.approx(1 / SENDERS, abs=0.03)


def test_noise_holds_no_frames(tmp_path, ingested):
    np.random.default_rng(0).integers(100, 156, 400_000, np.uint8).tofile(tmp_path / "a.bin")
    with pytest.raises(WhatsigError, match="no ADS-B frame"):
        ingested(kind="adsb-captures", paths=[tmp_path / "a.bin"], sample_rate_hz=2e6)


@pytest.mark.parametrize(
    ("name", "source", "addresses", "fewest"),
    [
        ("antirez_modes1.bin", {"sample_rate_hz": 2e6}, ["4D2023"], 143),
        (
            "rsadsb_test_1641427457780.iq",
            {"sample_rate_hz": 2.4e6, "datatype": "cs16", "q_first": True},
            ["A0AAA0", "AA2BC4", "AD9293"],
            3,
        ),
    ],
)
def test_off_air_captures_give_what_another_decoder_found(
    shared, ingested, name, source, addresses, fewest
):
    data = ingested(kind="adsb-captures", paths=[shared / "recordings" / "adsb" / name], **source)
    assert data.metadata.classes == addresses
    assert len(data) >= fewest
