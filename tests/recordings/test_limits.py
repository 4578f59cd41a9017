"""Input past each stated limit is refused, under caps on memory and on CPU time."""

import gzip
import json
import subprocess
import sys
import tarfile

import pytest

CAPPED = """
import json, resource, sys
from pathlib import Path
from whatsig.errors import WhatsigError
from whatsig.params.file import load_params
from whatsig.recordings.recording import open_recording

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for file in map(Path, sys.argv[1:]):
    try:
        load_params(file) if file.suffix == ".yaml" else list(open_recording(file).audio())
    except WhatsigError as error:
        print(json.dumps([file.name, str(error)]))
"""


def aliases(line):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n + 1}: &a{n + 1} " + line % ", ".join([f"*a{n}"] * 9) for n in range(12)
    )


def member(kind, size):
    info = tarfile.TarInfo("a.sigmf-meta")
    info.type, info.size = kind, size
    return info.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_input_past_a_limit_is_refused_cheaply(tmp_path, made):
    fields = '{"global": {"core:datatype": "cu8", "core:sample_rate": %s}, "annotations": [%s]}'
    cases = {
        "laughs.yaml": (aliases("[%s]\n"), "over 100,000 values"),
        "merges.yaml": (aliases("{<<: [%s]}\n"), "over 100,000 values"),
        "loop.yaml": ("a: &a [*a]", "nested too deeply"),
        "deep.yaml": ("[" * 190_000, "nested too deeply"),
        "large.yaml": (2**33, "larger than"),
        "deep.sigmf-meta": ("[" * 10**6, "nested over 32"),
        "deepish.sigmf-meta": ("[" * 40 + "]" * 40, "nested over 32"),
        "large.sigmf-meta": (2**33, "over 64 MiB"),
        "many.sigmf-meta": (fields % (8000, "{}," * 5 * 10**6 + "{}"), "over 2,500,000 values"),
        "digits.sigmf-meta": (fields % ("9" * 10**6, ""), "too many digits"),
        "fast.sigmf-meta": (fields % (1e11, ""), "not 2 kHz to 20 MHz"),
        "wide.sigmf-meta": (fields % ('8000, "core:num_channels": 1e9', ""), "limit is 64"),
        "bomb.sigmf": (gzip.compress(bytes(10**7), 1), "compressed"),
        "bomb.sigmf.gz": (gzip.compress(bytes(10**7), 1), "unpack it"),
        "name.sigmf": (member(tarfile.GNUTYPE_LONGNAME, 2**40), "not a whole SigMF"),
        "meta.sigmf": (member(tarfile.REGTYPE, 2**40), "not a whole SigMF"),
        "members.sigmf": (member(tarfile.REGTYPE, 0) * 9999, "over 1000 files"),
        "wide.wav": (made.wav(bytes(10**6), channels=65_535), "limit is 64"),
        "slow.wav": (made.wav(bytes(10**6), rate=1), "sample rate, 1 Hz"),
        "fast.wav": (made.wav(bytes(10**6), rate=2**32 - 1), "sample rate, 4294967295 Hz"),
    }
    for name, (content, _) in cases.items():
        with (tmp_path / name).open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
        (tmp_path / name).with_suffix(".sigmf-data").write_bytes(b"data")
    command = [sys.executable, "-c", CAPPED, *cases]
    printed = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout
    messages = dict(map(json.loads, printed.splitlines()))
    for name, (_, message) in cases.items():
        assert message in messages[name]
        (tmp_path / name).unlink()
