import subprocess

import numpy as np
import pytest
import torch

from whatsig.identify.frames import unit_power
from whatsig.params.base import Schedule
from whatsig.params.iq import NARROW, Sizes
from whatsig.sources.iq.modulations import MODULATORS, impaired_frames
from whatsig.training.loop import fit, logits_of
from whatsig.training.methods import PAPER_METHODS
from whatsig.training.objective import CrossEntropy

SYSTEM_PYTHON = "/usr/bin/python3"
ANALOGUE = {"AM-DSB", "AM-SSB", "WBFM"}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "c40", "c42"),
    [
        ("BPSK", -2, -2),
        ("QPSK", -1, -1),
        ("8PSK", 0, -1),
        ("PAM4", -1.36, -1.36),
        ("QAM16", -0.68, -0.68),
        ("QAM64", -0.619, -0.619),
    ],
)
def test_matched_filtering_gives_symbols_with_the_textbook_cumulants(name, c40, c42, rng):
    time, beta = np.arange(-48, 49) / 8 + 1e-6, 0.35
    pulse = np.sin(np.pi * time * (1 - beta)) + 4 * beta * time * np.cos(np.pi * time * (1 + beta))
    pulse /= 8 * np.pi * time * (1 - (4 * beta * time) ** 2)
    s = np.convolve(MODULATORS[name](1, 2**18, rng)[0], pulse, "valid")[::8]
    m20, m21 = np.mean(s**2), np.mean(abs(s) ** 2)
    assert m21 == pytest.approx(1, abs=0.02)
    assert (np.mean(s**4) - 3 * m20**2).real / m21**2 == pytest.approx(c40, abs=0.03)
    assert (np.mean(abs(s) ** 4) - abs(m20) ** 2) / m21**2 - 2 == pytest.approx(c42, abs=0.02)


@pytest.mark.parametrize(("name", "index"), [("CPFSK", 0.5), ("GFSK", 0.25)])
def test_fsk_has_a_constant_envelope_and_its_index(name, index, rng):
    x = MODULATORS[name](1, 4096, rng)[0]
    np.testing.assert_allclose(abs(x), 1, atol=1e-5)
    assert 8 * np.abs(np.angle(x[1:] / x[:-1])).max() == pytest.approx(np.pi * index, rel=0.01)


def test_ssb_has_one_sideband_and_dsb_two(rng):
    for name, lower_over_upper in ("AM-SSB", 0), ("AM-DSB", 1):
        power = abs(np.fft.fft((MODULATORS[name](20, 8192, rng) - 1) * np.hanning(8192))) ** 2
        assert power[:, 4097:].sum() / power[:, 1:4096].sum() == pytest.approx(
            lower_over_upper, abs=1e-3
        )


@pytest.mark.parametrize("snr_db", [-20, 0, 18])
def test_frames_have_their_snr(snr_db):
    clean, noisy = (
        impaired_frames("QPSK", np.full(200, snr), 128, np.random.default_rng(0))
        for snr in (200, snr_db)
    )
    measured = 10 * np.log10(np.mean(abs(clean) ** 2) / np.mean(abs(noisy - clean) ** 2))
    assert measured == pytest.approx(snr_db, abs=0.1)


def test_the_seed_decides_and_no_frame_repeats(ingested):
    first, again, other = (ingested(kind="modulations", frames=3, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first["x"], again["x"])
    assert len(np.unique(np.concatenate([first["x"], other["x"]]), axis=0)) == 2 * 11 * 20 * 3
    assert np.unique(first["snr_db"]).tolist() == list(range(-20, 20, 2))


def test_a_model_trained_on_the_generator_names_gnu_radio_frames(shared, tmp_path, ingested):
    probe = f"{SYSTEM_PYTHON} -c 'import gnuradio' && command -v espeak-ng && command -v sox"
    if subprocess.run(probe, shell=True, capture_output=True).returncode:
        pytest.skip("needs Debian's gnuradio, espeak-ng and sox")
    script = shared / "tools" / "make_gnuradio_reference.py"
    subprocess.run([SYSTEM_PYTHON, script, tmp_path / "a.pkl", "--frames", "10"], check=True)
    theirs = ingested(tmp_path / "a.pkl")
    ours = ingested(kind="modulations", frames=1500, snrs_db=[15, 30])
    assert theirs.metadata.classes == ours.metadata.classes

    torch.manual_seed(0)
    network = PAPER_METHODS["flacl"].network(128, 11, Sizes(flacl=NARROW))
    fit(
        CrossEntropy(network),
        lambda rows, _: (unit_power(ours["x"][rows]), ours["y"][rows]),
        examples=len(ours),
        validate=lambda: 0.0,
        schedule=Schedule(epochs=1, batch_size=32, learning_rate=3e-3, warmup=0.05),
        seed=0,
        checkpoint=tmp_path / "a.pt",
    )
    digital = [label for label, name in enumerate(MODULATORS) if name not in ANALOGUE]
    rows = (theirs["snr_db"] >= 6) & np.isin(theirs["y"], digital)
    answers = logits_of(network, unit_power(theirs["x"][rows])).argmax(axis=1)
    assert (answers == theirs["y"][rows]).mean() > 0.5, "chance is 1 in 11"
