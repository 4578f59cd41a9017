"""The fixed test conditions, and the identifier's training policy."""

from whatsig.params.channel import Channel, PaperChannel

TEST_CONDITIONS = {
    "uhf": Channel(snr_db=(31, 35), tuning_hz=160),
    "hf": Channel(snr_db=(10, 10), fading=1),
    "weak": Channel(snr_db=(-6, -6)),
    "faint": Channel(snr_db=(-12, -12)),
}

PAPER_VALIDATION = PaperChannel(
    amplify=(0.5, 0.5),
    freq_shift_hz=(400, 400),
    tones=[((1000, 1000), (0.03, 0.03)), ((2300, 2300), (0.015, 0.015))],
    snr_db=(30, 30),
)

_ON_AIR = Channel(
    snr_db=(0, 0),
    low_edge_hz=(50, 400),
    high_edge_hz=(2400, 3300),
    skirt_hz=(5, 120),
    clock_ppm=1000,
    fading=0.5,
    delay_ms=(0.25, 3),
    spread_hz=(0.05, 2),
    second_path_db=(-12, 0),
    inverted=0.3,
    overdrive=0.12,
    drift=0.3,
    doppler=0.06,
    bursts=0.12,
    neighbours=0.25,
    tones=0.25,
    impulses=0.2,
    narrow_filter=0.3,
    tilt=0.4,
    ripple=0.7,
    room=0.06,
    agc=0.3,
    clipping=0.08,
    sound_card=0.6,
)
_QUIET_BAND = Channel(snr_db=(0, 0), skirt_hz=(3, 60), inverted=0.3, fading=0.2, sound_card=0.3)
_NO_RECEIVER = Channel(
    snr_db=(0, 0),
    low_edge_hz=(-200, 0),
    high_edge_hz=(3000, 5000),
    clock_ppm=4000,
    inverted=0.3,
    overdrive=0.25,
    bursts=0.15,
)

TRAINING_POLICY = {
    name: channel.model_copy(update={"weight": weight, "snr_db": snr_db})
    for name, channel, weight, snr_db in [
        ("on-air", _ON_AIR, 0.36, (2, 40)),
        ("on-air-weak", _ON_AIR, 0.15, (-12, 4)),
        ("quiet-band", _QUIET_BAND, 0.17, (4, 40)),
        ("quiet-band-weak", _QUIET_BAND, 0.20, (-14, 2)),
        ("no-receiver", _NO_RECEIVER, 0.07, (25, 80)),
        ("no-receiver-noisy", _NO_RECEIVER, 0.05, (-10, 25)),
    ]
}
