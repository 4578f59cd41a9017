import pytest
import torch
from torch.nn.functional import conv1d, scaled_dot_product_attention

from whatsig.models.iq.cvcnn import ComplexConv
from whatsig.models.iq.informer import probsparse_attention
from whatsig.models.iq.parts import Dropout


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_probsparse_is_full_attention_when_there_are_few_tokens():
    parts = torch.randn(3, 2, 4, 12, 8)
    full = scaled_dot_product_attention(*parts)
    torch.testing.assert_close(probsparse_attention(*parts, random=True), full)


@pytest.mark.parametrize("random", [False, True])
def test_probsparse_attends_with_the_25_most_selective_of_128_queries(random):
    query, key, value = torch.randn(3, 1, 1, 128, 8)
    selective = torch.randperm(128) < 25
    query[:, :, ~selective] *= 0.01
    full = scaled_dot_product_attention(query, key, value)
    expected = torch.where(selective[:, None], full, value.mean(2, keepdim=True))
    torch.testing.assert_close(probsparse_attention(query, key, value, random), expected)


def test_complex_convolution_is_the_complex_product():
    layer, x = ComplexConv(3, 4, 3), torch.randn(2, 3, 10, dtype=torch.complex64)
    kernel = torch.complex(layer.real.weight, layer.imaginary.weight)
    expected = conv1d(x, kernel, (1 + 1j) * torch.complex(layer.real.bias, layer.imaginary.bias))
    torch.testing.assert_close(
        torch.complex(*layer(torch.cat([x.real, x.imag], 1)).chunk(2, 1)), expected
    )


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_dropout_drops_its_share_and_keeps_the_mean(share):
    layer, x = Dropout(share), torch.ones(333, 301)
    dropped = layer(x)
    assert (dropped == 0).float().mean().item() == pytest.approx(share, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)
    assert layer.eval()(x) is x
