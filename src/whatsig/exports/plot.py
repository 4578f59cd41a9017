"""Draw a recording's waterfall, with a labelled box around each signal."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import Bbox

from whatsig.catalog import UNKNOWN
from whatsig.exports.waterfall import Waterfall
from whatsig.exports.words import label, printable
from whatsig.identify.signal import Signal
from whatsig.recordings import AUDIO_RATE_HZ
from whatsig.recordings.capture import Capture
from whatsig.recordings.recording import Recording

Band = tuple[float, float]

NAMED_COLOUR, UNKNOWN_COLOUR = "#4de3ff", "#c8f7b0"
WIDTH_IN, DPI = 12, 130
MOST_PANELS, MOST_BOXES, MOST_LABELS = 4, 2000, 150
CLOSE_UP_HZ = 4000
SMALL = 1 / 40
"""A signal that has less than this share of a panel's height earns a close-up."""
FINEST_BIN_HZ = 6


def plot(recording: Recording, signals: Sequence[Signal], suffix: str = ".png") -> bytes:
    """Read a recording again, and return its picture as PNG, SVG or PDF. Signals come ranked."""
    if capture := recording.iq:
        center_hz, waterfalls = recording.center_hz(), _of_iq(capture, signals)
        channels: list[int | None] = [None] * len(waterfalls)
        heights = {1: [7.0], 2: [3.6, 5.0]}.get(len(channels), [3.6] + [3.0] * len(channels[1:]))
    else:
        channels = list(dict.fromkeys(each.channel for each in signals))[:MOST_PANELS] or [None]
        channels.sort(key=lambda channel: channel or 0)
        center_hz, waterfalls = None, [_of_audio(recording, channel) for channel in channels]
        heights = [max(7.0 / len(channels), 3.6)] * len(channels)
    figure = Figure((WIDTH_IN, sum(heights) + 0.5), DPI, layout="constrained")
    FigureCanvasAgg(figure)
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, waterfall, channel in zip(panels, waterfalls, channels, strict=True):
        _draw_waterfall(axes, waterfall, center_hz, offsets=bool(capture and not capture.real))
        axes.set_title(f"Channel {channel}" if channel else "", loc="right")
    panels[-1].set_xlabel("Time (s)")
    count = {0: "no signal", 1: "1 signal"}.get(len(signals), f"{len(signals)} signals")
    panels[0].set_title(f"{printable(recording.path.name)}: {count}", loc="left", parse_math=False)
    picture = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # A name may have letters that the font lacks.
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        for axes, channel in zip(panels, channels, strict=True):
            _draw_boxes(axes, [each for each in signals[:MOST_BOXES] if each.channel == channel])
        figure.savefig(picture, format=suffix.lower().lstrip("."))
    return picture.getvalue()


def _of_audio(recording: Recording, channel: int | None) -> Waterfall:
    waterfall = Waterfall(AUDIO_RATE_HZ, 0, AUDIO_RATE_HZ / 2, FINEST_BIN_HZ)
    for chunk in recording.audio(channel):
        waterfall.feed(chunk)
    return waterfall


def _of_iq(capture: Capture, signals: Sequence[Signal]) -> list[Waterfall]:
    """Return the whole band, then the close-ups."""
    rate_hz = capture.rate_hz
    whole = (0 if capture.real else -rate_hz / 2, rate_hz / 2)
    # A short capture needs short frames, or it would have no time axis to speak of.
    finest_hz = max(FINEST_BIN_HZ, 60 * rate_hz / capture.length)
    bands = [whole, *_close_ups(signals, whole)]
    waterfalls = [Waterfall(rate_hz, *b, max((b[1] - b[0]) / 700, finest_hz)) for b in bands]
    for chunk in capture.chunks():
        for waterfall in waterfalls:
            waterfall.feed(chunk)
    return waterfalls


def _close_ups(signals: Sequence[Signal], whole: Band) -> list[Band]:
    """Choose bands around the strongest signals that are too narrow to see in the whole."""
    bands: list[Band] = []
    for signal in signals:
        width = max(CLOSE_UP_HZ, 3 * signal.bandwidth_hz)
        shown = any(low < signal.center_hz < high for low, high in bands)
        if shown or signal.bandwidth_hz > SMALL * (span := whole[1] - whole[0]) or width > span / 2:
            continue
        near = [
            each.center_hz for each in signals if abs(each.center_hz - signal.center_hz) < width
        ]
        middle, half = (min(near) + max(near)) / 2, max(width, 1.2 * (max(near) - min(near))) / 2
        bands.append((max(middle - half, whole[0]), min(middle + half, whole[1])))
        if len(bands) == MOST_PANELS:
            break
    return sorted(bands, reverse=True)


def _draw_waterfall(
    axes: Axes, waterfall: Waterfall, center_hz: float | None, offsets: bool
) -> None:
    power, seconds = waterfall.flush()
    decibels = 10 * np.log10(power + 1e-9 * power.max() + 1e-30)
    # The scale starts at the noise in the passband, not at the silence beside it.
    noise = np.percentile(np.median(decibels, axis=0), 45)
    top = max(np.percentile(decibels, 99.95), noise + 20)
    axes.imshow(
        decibels.T,
        cmap="inferno",
        vmin=max(noise - 4, top - 60),
        vmax=top,
        origin="lower",
        aspect="auto",
        extent=(0, seconds, *waterfall.band_hz),
    )
    low, high = (hz + (center_hz or 0) for hz in waterfall.band_hz)
    largest = max(abs(low), abs(high))
    unit, scale = ("MHz", 1e6) if largest > 1e6 else ("kHz", 1e3) if largest > 5e3 else ("Hz", 1)
    ticks = [
        hz for hz in MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= hz <= high
    ]
    decimals = max(0, int(np.ceil(-np.log10((ticks[1] - ticks[0]) / scale) - 0.01)))
    axes.set_yticks([hz - (center_hz or 0) for hz in ticks])
    axes.yaxis.set_major_formatter(
        FuncFormatter(lambda hz, _: f"{(hz + (center_hz or 0)) / scale:.{decimals}f}")
    )
    name = "Offset from the centre" if offsets and center_hz is None else "Frequency"
    axes.set_ylabel(f"{name} ({unit})")
    axes.set_autoscale_on(False)


def _draw_boxes(axes: Axes, signals: Sequence[Signal]) -> None:
    """Label the strongest first, each at the first place along its box that is free."""
    (low, high), frame = axes.get_ylim(), axes.get_window_extent()
    pixel_hz = (high - low) / frame.height
    taken: list[Bbox] = []
    for number, signal in enumerate(each for each in signals if low < each.center_hz < high):
        colour = UNKNOWN_COLOUR if signal.mode == UNKNOWN else NAMED_COLOUR
        half = max(signal.bandwidth_hz / 2 + 2 * pixel_hz, 4 * pixel_hz)
        corner, seconds = (signal.start_s, signal.center_hz - half), signal.end_s - signal.start_s
        style = "--" if signal.mode == UNKNOWN else "-"
        box = Rectangle(corner, seconds, 2 * half, fill=False, color=colour, lw=0.8, ls=style)
        axes.add_patch(box)
        if number >= MOST_LABELS:
            continue
        text = axes.text(
            0,
            0,
            f"{label(signal)}  {signal.snr_db:.0f} dB",
            color="black",
            fontsize=8,
            va="center",
            parse_math=False,
            bbox={"boxstyle": "square,pad=0.12", "facecolor": colour, "linewidth": 0},
        )
        size, outline = text.get_window_extent().padded(3), box.get_window_extent()
        # A label sits on top of its box, or on the box itself if that would be another's place.
        top = outline.y1 + size.height / 2 - 1
        crowded = any(
            0 < (other.center_hz - signal.center_hz - half) / pixel_hz < 2 * size.height
            for other in signals
        )
        y = min(top, frame.y1 - size.height / 2)
        y = (outline.y0 + outline.y1) / 2 if crowded and outline.height < 3 * size.height else y
        for x in np.arange(outline.x0, max(outline.x1 - size.width, outline.x0) + 1, 8):
            left = float(np.clip(x, frame.x0, frame.x1 - size.width))
            place = size.translated(left - size.x0, y - (size.y0 + size.y1) / 2)
            if not place.count_overlaps(taken):
                taken.append(place.padded(-1))
                text.set_position(tuple(axes.transData.inverted().transform((left + 2, y))))
                break
        else:
            text.remove()
