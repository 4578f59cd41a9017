// The page's state, and what each control does to it.

import { call, Recording } from "./api.js";
import { capture, KEPT_S, Live } from "./live.js";
import { Panel } from "./panel.js";
import { Waterfall } from "./waterfall.js";
import { $, clock, label, modes, sentence } from "./words.js";

const MOST_SIGNALS = 500, PAUSE_S = 3;
const EDGES = ["start_s", "end_s", "low_hz", "high_hz"];
const LEVELS = {
  silent: "the input is silent; check the device and its volume",
  clipping: "the input is clipping; turn it down",
};

const waterfall = new Waterfall({ choose, region: (region) => (type(region), identifyRegion(region)) });
const panel = new Panel({ choose });
const ready = call("about").then((response) => response.json()).then((about) => {
  Object.assign(modes, about.modes);
  panel.cannotDecode = about.cannot_decode;
  $("limit").textContent = `${about.limit_bytes / 1e6} MB`;
  return about;
});
ready.catch((error) => say(error.message));

/** All that belongs to one input. A new one abandons what the last was waiting for. */
let session = { entries: [], chosen: null, abort: new AbortController(), waiting: [] };
let playing = null, regions = 0;

function begin(name, state) {
  session.abort.abort();
  session.live?.stop();
  session = { entries: [], chosen: null, abort: new AbortController(), waiting: [], status: "" };
  silence();
  say(null);
  waterfall.draw(null);
  waterfall.mark(null);
  $("source").textContent = name;
  for (const id of ["hints", "whole", "device"]) $(id).hidden = true;
  $("region").reset();
  $("unit").textContent = "Hz";
  enter(state);
  return session;
}

function enter(state) {
  document.body.dataset.state = state;
  $("stop").hidden = $("level").hidden = state !== "live";
  render();
}

function render() {
  const { entries, chosen, waiting, status } = session;
  waterfall.show(entries, chosen);
  panel.show(entries, chosen);
  const words = waiting.at(-1) ?? status;
  if ($("status").textContent !== words) $("status").textContent = words;
  $("scope").setAttribute("aria-busy", waiting.length > 0);
  const loudest = entries.filter(({ onAir }) => onAir).sort((a, b) => b.signal.snr_db - a.signal.snr_db)[0];
  document.title = loudest ? `${label(loudest.signal)} · whatsig` : "whatsig";
}

function say(fault) {
  $("message").hidden = !fault;
  $("message").textContent = fault ? sentence(fault) : "";
}

/** Run a job for this session, and show its progress or its fault. */
async function attempt(words, job) {
  const own = session;
  own.waiting.push(words);
  say(null);
  render();
  try {
    await job(own, own.abort.signal);
  } catch (error) {
    if (own === session) say(error.message);
  }
  own.waiting.splice(own.waiting.indexOf(words), 1);
  render();
}

const counted = (count) => (count === 1 ? "1 signal" : `${count || "No"} signals`);

function recordingWith({ end_s }) {
  const recording = session.live?.recording ?? session.recording;
  if (recording.offset && end_s <= recording.offset) {
    throw new Error(`only the last ${KEPT_S / 60} minutes of sound are kept`);
  }
  return recording;
}

// Files

function open(files, hints = {}) {
  if (!files.length) return;
  begin(files[0].name, "file").recording = new Recording(files, hints);
  attempt("Identifying…", async (own, abort) => {
    try {
      const { limit_bytes } = await ready;
      if (files.reduce((sum, file) => sum + file.size, 0) > limit_bytes) {
        throw new Error(`it is over the limit of ${limit_bytes / 1e6} MB; use \`whatsig identify\``);
      }
      waterfall.draw(own.whole = await own.recording.waterfall(null, abort));
      $("hints").hidden = !own.whole.iq;
      if (own.whole.iq) $("unit").textContent = "Hz offset";
      type(own.whole);
      const signals = await own.recording.identify(null, abort);
      own.entries = signals.slice(0, MOST_SIGNALS).map((signal, index) => ({ key: `file ${index}`, signal }));
      own.chosen = own.entries[0]?.key ?? null;
      own.status = counted(signals.length) + (signals.length > MOST_SIGNALS ? "; the strongest are shown" : "");
    } catch (error) {
      if (own !== session) return;
      // The command's options are this page's I/Q settings.
      const cause = error.message.replace(/(give )?--(\w+)(?: (and|or) --(\w+))?/, (_, give, a, and, b) =>
        (and === "or" ? "say which below" : `${give ?? ""}its ${a}${b ? ` and ${b}` : ""} below`));
      $("hints").hidden = cause === error.message && !Object.values(hints).some(Boolean);
      if (!own.whole) enter("empty");
      throw new Error(`cannot identify ${files[0].name}: ${cause}`);
    }
  });
}

function openNew(files) {
  $("hints").reset();
  open([...files]);
}

// Live input

async function listen(kind, deviceId) {
  let media;
  try {
    [, media] = [await ready, await capture(kind, deviceId)];
  } catch (error) {
    return say(error.message);
  }
  const own = begin(kind === "tab" ? "Tab audio" : "Microphone", "live");
  const ours = (handler) => (argument) => own === session && handler(argument);
  own.status = "Listening";
  own.live = new Live(media, {
    picture: ours(() => document.hidden || waterfall.draw(own.live.picture)),
    answer: ours(hear),
    end: ours(finish),
  });
  render();
  if (kind === "tab") return;
  const inputs = (await navigator.mediaDevices.enumerateDevices()).filter((each) => each.kind === "audioinput");
  $("device").replaceChildren(...inputs.map((each) => new Option(each.label, each.deviceId)));
  $("device").value = media.getAudioTracks()[0].getSettings().deviceId;
  $("device").hidden = inputs.length < 2 || !session.live;
}

function hear({ signals, now_s = Infinity, peak_db = -60, level = "fine" }) {
  for (const signal of signals) {
    const key = `live ${signal.id}`, entry = session.entries.find((each) => each.key === key);
    if (signal.withdrawn) session.entries = session.entries.filter((each) => each !== entry);
    else if (entry) entry.signal = signal;
    else session.entries.unshift({ key, signal });
  }
  session.entries.splice(MOST_SIGNALS);
  for (const entry of session.entries) entry.onAir = entry.signal.final === false && entry.signal.end_s + PAUSE_S >= now_s;
  if (!session.picked) session.chosen = (session.entries.find(({ onAir }) => onAir) ?? session.entries[0])?.key ?? null;
  $("level").value = peak_db;
  if (level !== (session.level ?? "fine")) say(LEVELS[level]);
  session.level = level;
  render();
}

/** What was heard last stays on the page, as a file would. */
async function finish(fault) {
  const own = session, { live } = own;
  hear({ signals: [] });
  if (document.activeElement === $("stop")) $("microphone").focus();
  Object.assign(own, { live: null, recording: live.recording });
  own.status = `Stopped after ${clock(live.seconds)}; ${counted(own.entries.length).toLowerCase()}`;
  $("device").hidden = true;
  enter(live.seconds ? "file" : "empty");
  if (fault || !live.seconds) return say(fault);
  attempt("Drawing…", async (_, abort) => {
    waterfall.draw(own.whole = await own.recording.waterfall(null, abort));
    type(own.whole);
  });
}

// Signals and regions

const chosenEntry = () => session.entries.find(({ key }) => key === session.chosen);

function choose(key) {
  Object.assign(session, { chosen: key, picked: key !== null });
  silence();
  if (!key) waterfall.mark(null);
  render();
  if (!chosenEntry()) return;
  panel.reveal(key);
  type(regionOf(chosenEntry().signal));
  playChosen();
}

function regionOf({ start_s, end_s, center_hz, bandwidth_hz, channel }) {
  const half = 0.6 * bandwidth_hz + 30;
  return { start_s, end_s, low_hz: center_hz - half, high_hz: center_hz + half, channel };
}

function type(region) {
  const places = Math.max(1, 2 - Math.floor(Math.log10(region.end_s - region.start_s + 1e-6)));
  for (const edge of EDGES) $("region")[edge].value = +region[edge].toFixed(edge.endsWith("_s") ? places : 0);
}

function identifyRegion(region) {
  waterfall.mark(region);
  attempt("Identifying the region…", async (own, abort) => {
    const number = ++regions, signals = await recordingWith(region).identify(region, abort);
    if (number !== regions) return;
    const found = signals.map((signal, index) => ({ key: `region ${number} ${index}`, signal }));
    own.entries = [...found, ...own.entries.filter(({ key }) => !key.startsWith("region"))];
    own.status = `${counted(signals.length)} in the region`;
    Object.assign(own, { chosen: found[0]?.key ?? null, picked: true });
    silence();
  });
}

function zoom(region) {
  attempt("Drawing…", async (own, abort) => {
    waterfall.draw(region ? await own.recording.waterfall(region, abort) : own.whole);
    waterfall.mark(null);
    $("whole").hidden = !region;
  });
}

function clear() {
  session.entries = session.entries.filter(({ key }) => !key.startsWith("region"));
  choose(null);
}

function step(by) {
  const { entries, chosen } = session, index = entries.findIndex(({ key }) => key === chosen);
  if (entries.length) choose(entries.at(index < 0 ? Math.min(by, 0) : (index + by) % entries.length).key);
}

function decodeChosen() {
  const entry = chosenEntry();
  if (!entry || entry.decoding) return;
  session.picked = entry.decoding = true;
  attempt("Decoding…", async (_, abort) => {
    try {
      entry.text = await recordingWith(entry.signal).decode(entry.signal, abort);
    } finally {
      entry.decoding = false;
    }
  });
}

// Sound

function play(region, inside) {
  silence();
  const mine = (playing = {});
  $("play").textContent = "Stop";
  attempt("Tuning in…", async (_, abort) => {
    try {
      const recording = recordingWith(region), wav = await recording.audio(region, inside, abort);
      if (playing !== mine) return;
      $("sound").src = mine.url = URL.createObjectURL(wav);
      await $("sound").play();
      const follow = () => {
        if (playing !== mine) return;
        waterfall.playhead(Math.max(region.start_s, recording.offset) + $("sound").currentTime);
        requestAnimationFrame(follow);
      };
      follow();
    } catch (error) {
      if (playing !== mine) return;
      silence();
      throw error;
    }
  });
}

function playChosen() {
  const { signal } = chosenEntry();
  session.picked = true;
  play(regionOf(signal), signal.inside);
}

function silence() {
  $("sound").pause();
  if (playing?.url) URL.revokeObjectURL(playing.url);
  playing = null;
  waterfall.playhead(null);
  $("play").textContent = "Play";
}

// Controls

$("open").onclick = () => $("file").click();
$("file").onchange = () => {
  openNew($("file").files);
  $("file").value = "";
};
$("microphone").onclick = () => listen("microphone");
$("device").onchange = () => listen("microphone", $("device").value);
$("tab").onclick = () => listen("tab");
$("tab").hidden = !navigator.mediaDevices?.getDisplayMedia;
$("stop").onclick = () => session.live?.stop();
$("whole").onclick = () => zoom(null);
$("play").onclick = () => (playing ? silence() : playChosen());
$("sound").onended = silence;
$("decode").onclick = decodeChosen;
$("hints").onsubmit = (event) => {
  event.preventDefault();
  open(session.recording.files, Object.fromEntries(new FormData($("hints"))));
};
$("region").onsubmit = (event) => {
  event.preventDefault();
  const region = Object.fromEntries(EDGES.map((edge) => [edge, $("region")[edge].valueAsNumber]));
  ({ identify: identifyRegion, play, zoom })[event.submitter.value](region);
};

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  openNew(event.dataTransfer.files);
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape") return clear();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const key = event.key.toLowerCase();
  const button = key.length === 1 && document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  const action = button?.offsetParent
    ? () => button.click()
    : { j: () => step(1), k: () => step(-1), r: () => $("region").start_s.select() }[key];
  if (!action) return;
  event.preventDefault();
  action();
});
