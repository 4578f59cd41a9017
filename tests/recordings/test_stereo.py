import numpy as np
import pytest
from scipy.io import wavfile

from whatsig.errors import WhatsigError
from whatsig.exports.plot import plot
from whatsig.recordings.recording import open_recording
from whatsig.wideband.files import identify_recording
from whatsig.wideband.focus import identify_region
from whatsig.wideband.regions import Region, sound_of

OTHERS = {
    "antiphase": lambda made, audio: -audio,
    "dead": lambda made, audio: 0.3 + 0 * audio,
    "louder hiss": lambda made, audio: made.noise(0.5, seed=1),
    "hum": lambda made, audio: 0.5 * np.sin(2 * np.pi * 50 * made.time) + made.noise(1e-3, seed=1),
    "a sample late": lambda made, audio: np.roll(audio, 1),
    "another microphone": lambda made, audio: 0.7 * audio + made.noise(0.05, seed=1),
}


@pytest.mark.parametrize("among", [[], ["cw", "rtty", "mt63-2000l"]])
@pytest.mark.parametrize("other", OTHERS)
def test_the_other_channel_does_not_matter(save, made, audio, heard, other, among):
    assert heard(save(OTHERS[other](made, audio), audio), among=among) == [("rtty", 1200)]


def test_a_channel_that_wakes_late_keeps_its_times(save, made, audio, classifier):
    file = save(np.tile(made.noise(0.3), 3), np.pad(audio, (2 * len(audio), 0)))
    (found,) = identify_recording(file, classifier)
    assert (found.start_s, found.end_s) == pytest.approx((10, 15), abs=0.2)


def test_two_receivers_are_both_heard_cut_and_drawn(save, made, audio, classifier):
    recording = open_recording(save(audio, 0.03 * made.morse(700) + made.noise(0.01, seed=1)))
    rtty, morse = identify_recording(recording, classifier)
    assert [(each.mode, each.channel) for each in (rtty, morse)] == [("rtty", 1), ("cw", 2)]
    assert (
        np.corrcoef(sound_of(recording, Region.around(morse))[:39_000], made.morse(700)[:39_000])[
            0, 1
        ]
        > 0.9
    )
    (again,) = identify_region(recording, Region.around(morse), classifier)
    assert (again.mode, again.channel) == ("cw", 2)
    with pytest.raises(WhatsigError, match="no channel 3"):
        sound_of(recording, Region(channel=3))
    assert b"Channel 2" in plot(recording, [rtty, morse], ".svg")


def test_iq_whose_signal_is_all_in_i(save, made):
    """Phase-shift keying at 0 Hz makes I far louder than Q."""
    keyed = np.random.default_rng(0).choice([-0.5, 0.5], 200).repeat(200)
    keyed = np.convolve(keyed, np.hanning(201) / 100, "same")
    file = save(keyed + made.noise(0.02), made.noise(0.02, seed=1), name="7100kHz_IQ.wav")
    assert open_recording(file).iq


def test_iq_that_is_silent_where_it_is_probed(tmp_path):
    iq = np.zeros(2_000_000, np.complex64)
    iq[50_000:60_000] = 1j
    iq.tofile(tmp_path / "a_48ksps.cf32")
    assert open_recording(tmp_path / "a_48ksps.cf32").iq


def test_stereo_sound_is_audio_whatever_its_name(tmp_path, audio):
    wavfile.write(tmp_path / "IQ test.wav", 8000, np.outer(audio, np.float32([1, -0.9])))
    assert not open_recording(tmp_path / "IQ test.wav").iq
