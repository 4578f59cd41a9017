// Signals in words. Everything reaches the page as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export const modes = Object.create(null); // A taught mode may be called "constructor".

export const modeName = (id) => modes[id]?.name ?? (id === "unknown" ? "Unknown" : id);

export const label = ({ mode, inside }) =>
  modeName(mode) + (inside ? ` in ${inside.toUpperCase()}` : "");

export const percent = (share) => `${Math.round(100 * share)}%`;

export const decibels = (db) => `${Math.round(db)} dB`;

export function hertz(hz) {
  if (Math.abs(hz) >= 1e6) return `${(hz / 1e6).toFixed(4)} MHz`;
  return Math.abs(hz) >= 1e4 ? `${(hz / 1e3).toFixed(1)} kHz` : `${Math.round(hz)} Hz`;
}

export function clock(seconds) {
  const whole = Math.round(seconds);
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const minutes = whole < 3600 ? Math.floor(whole / 60) : `${Math.floor(whole / 3600)}:${two((whole / 60) % 60)}`;
  return `${minutes}:${two(whole % 60)}`;
}

export function span({ start_s, end_s }) {
  if (end_s >= 100) return `${clock(start_s)}–${clock(end_s)}`;
  const places = end_s - start_s < 0.5 ? 2 : 1;
  return `${start_s.toFixed(places)}–${end_s.toFixed(places)} s`;
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export function measurements(signal) {
  const { rf_hz, center_hz, baud, shift_hz, wpm } = signal;
  return [
    rf_hz ? ["Frequency", `${(rf_hz / 1e6).toFixed(6)} MHz`] : ["Centre", hertz(center_hz)],
    ["Width", hertz(signal.bandwidth_hz)],
    ["SNR in 3 kHz", decibels(signal.snr_db)],
    ["Time", span(signal)],
    ["Speed", wpm ? `${Math.round(wpm)} WPM` : baud && `${Number(baud.toPrecision(4))} Bd`],
    ["Shift", shift_hz && hertz(shift_hz)],
    ["Sideband", signal.sideband],
  ].filter(([, value]) => value);
}
