from pathlib import PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whatsig.errors import WhatsigError
from whatsig.recordings.names import parse_hz, read_name


@pytest.mark.parametrize(
    ("name", "center_hz", "rate_hz"),
    [
        ("433,92MHz 2,4Msps.cu8", 433.92e6, 2.4e6),
        ("14.074.000Hz_48 ksps.cs16", 14.074e6, 48e3),
        ("14,074,000 Hz 48,000sps.cs16", 14.074e6, 48e3),
        ("7.074MHz,2Msps.cs8", 7.074e6, 2e6),
        ("7,074kHz.cs8", None, None),
        ("RTL-SDR-20240101_120000-433_920MHz-2_400MSps-1MHz.complex16s", 433.92e6, 2.4e6),
        ("9" * 200 + "GHz.cu8", None, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_numbers_in_a_name_are_read_whole_or_not_at_all(name, center_hz, rate_hz):
    found = read_name(PurePath(name))
    assert (found.center_hz, found.rate_hz) == (center_hz, rate_hz)


@settings(max_examples=300)
@given(st.lists(st.sampled_from("1 000 99 . , _ - e k M G Hz sps ٣ ²".split()), max_size=12))
def test_any_words_give_a_frequency_or_none(words):
    found = read_name(PurePath("".join(words) + ".cu8"))
    assert all(0 <= (each or 0) <= 1e12 for each in (found.center_hz, found.rate_hz))
    try:
        assert abs(parse_hz("".join(words))) <= 1e12
    except WhatsigError as error:
        assert "not a frequency" in str(error)
