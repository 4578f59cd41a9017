import numpy as np
import pytest
import torch
from scipy import signal

from whatsig.identify.isolate import VIEW_SIZES
from whatsig.models.features import Features, Frames, Periodogram
from whatsig.models.spectrogram import Spectrogram, SpectrogramNetwork


@pytest.mark.parametrize("length", [128, 512, 4096, 8192])
def test_the_matrix_periodogram_is_numpys(length):
    parts = torch.randn(2, 1, 3, length, generator=torch.Generator().manual_seed(0))
    size = min(length, 4096)
    segments = (parts[0] + 1j * parts[1]).numpy().reshape(1, 3, -1, size)
    expected = (np.abs(np.fft.fft(segments) / size) ** 2).mean(axis=2)
    assert Periodogram(length)(tuple(parts)).numpy() == pytest.approx(expected, rel=1e-3, abs=1e-8)


def test_steps_show_the_interval_between_successive_tones():
    length, frames = 16, Frames(16)
    tone = np.repeat(3 * np.arange(64) % length, length)
    z = torch.tensor(np.exp(2j * np.pi * np.cumsum(tone) / length), dtype=torch.complex64)
    steps = frames.steps(frames.power(torch.view_as_real(z)[None]), torch.full((1, 128), 1 / 128))
    one_apart, two_apart = steps[0, 0, length:].chunk(2)
    assert (one_apart.argmax(), two_apart.argmax()) == (2 * 3, 2 * 6)  # two bins a tone


def test_features_ignore_the_carriers_phase():
    z = torch.randn(
        1, sum(VIEW_SIZES), dtype=torch.complex64, generator=torch.Generator().manual_seed(0)
    )
    plain, turned = Features()(torch.view_as_real(torch.cat([z, z * np.exp(0.7j)])))
    assert torch.allclose(plain, turned, atol=0.01)


@pytest.mark.parametrize("n_fft", [64, 128, 256])
def test_the_papers_spectrogram_is_scipys(n_fft):
    audio = np.random.default_rng(0).normal(size=6000).astype(np.float32)
    _, _, expected = signal.spectrogram(
        audio, 1, "hann", n_fft, n_fft // 2, detrend=False, mode="magnitude"
    )
    magnitude = 10 ** (Spectrogram(n_fft)(torch.tensor(audio)[None])[0].numpy() / 20)
    assert magnitude == pytest.approx(expected * (3 / 8) ** 0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("backbone", "published"), [("resnet18", 11_689_512), ("efficientnet_b0", 5_288_548)]
)
def test_the_papers_networks_have_their_published_sizes(backbone, published):
    network = SpectrogramNetwork(backbone, 1000, 64, pretrained=False).eval()
    assert sum(weights.numel() for weights in network.parameters()) == published
    assert network(torch.zeros(2, 6000))[0].shape == (2, 1000)
