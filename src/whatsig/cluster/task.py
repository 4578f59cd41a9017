"""What a task of the DAG does inside its container. The components are thin layers over this.

`python -m whatsig.cluster.task STAGE PARAMS OUT INPUT...` runs a stage, given its section as JSON.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from whatsig.errors import WhatsigError
from whatsig.stages.code import code_hash
from whatsig.stages.iq.runs import RUN_FILE, Run
from whatsig.stages.output import RECEIPT, digest, receipt, write_receipt
from whatsig.stages.runner import STAGES, call_stage
from whatsig.stages.workspace import locked

VOLUME = "WHATSIG_VOLUME"
"""The variable that names a folder which outlives the container."""
RUN = "WHATSIG_RUN"
"""The variable that names the Kubeflow run."""
JOBS = "whatsig-jobs"
KEPT_S = 7 * 24 * 3600
"""How long a job that nothing has come back for stays on the volume."""


def run(
    stage: str, params: str, inputs: Sequence[str], out: str, ranks: int = 1, within: str = "."
) -> None:
    """Run a stage, under torchrun if `ranks` is over one. `within` is its working folder.

    On a volume it works in a folder named after the job, so that a retry finds its checkpoints.
    Kubeflow uploads `out` only after the task, so a retry of the same run also finds the result.
    """
    launch = ["torch.distributed.run", "--standalone", f"--nproc-per-node={ranks}", "-m"]
    command = [sys.executable, "-m", *(launch if ranks > 1 else []), __name__, stage, params]

    def call(folder: Path) -> None:
        if status := subprocess.run([*command, folder, *inputs], cwd=within).returncode:
            sys.exit(f"whatsig: {stage} ended with status {status}")

    if VOLUME not in os.environ:
        call(Path(out))
        return
    job = json.dumps([params, [digest(Path(each)) for each in inputs], code_hash()])
    jobs, this_run = Path(os.environ[VOLUME], JOBS), os.environ.get(RUN, "")
    home = jobs / f"{stage}-{hashlib.sha256(job.encode()).hexdigest()[:16]}"
    jobs.mkdir(exist_ok=True)
    with locked(_lock_of(home), wait=True):
        home.mkdir(exist_ok=True)
        os.utime(home)
        _expire(jobs)
        result, made_for = home / "result", home / "run"
        if not made_for.exists() or made_for.read_text(encoding="utf-8") != this_run:
            shutil.rmtree(result, ignore_errors=True)
            made_for.write_text(this_run, encoding="utf-8")
        if not result.exists():
            call(result)
        shutil.copytree(result, out, dirs_exist_ok=True)
        if not this_run:
            _discard(home)


def _lock_of(home: Path) -> Path:
    return home.with_name(f"{home.name}.lock")


def _expire(jobs: Path) -> None:
    for home in jobs.glob("*/"):
        with suppress(OSError):  # Another task has it, or has removed it.
            if time.time() - home.stat().st_mtime > KEPT_S:
                with locked(_lock_of(home)):
                    _discard(home)


def _discard(home: Path) -> None:
    """Under another name, what a kill leaves of it is never taken for a job."""
    shutil.rmtree(home.rename(home.with_name(uuid.uuid4().hex)), ignore_errors=True)


def gather(params: str, parts: Sequence[str], out: str) -> None:
    """Join the outputs of a stage's branches into what the whole stage would have written."""
    position = 0
    for part in map(Path, parts):
        digest(part)  # which checks that it is all there
        shutil.copytree(part, out, dirs_exist_ok=True)
        runs = [Run.model_validate_json(file.read_bytes()) for file in part.glob(f"*/{RUN_FILE}")]
        for record in sorted(runs, key=lambda record: record.position):
            record.model_copy(update={"position": position}).write(Path(out))
            position += 1
    Path(out, RECEIPT).unlink()
    inputs = dict.fromkeys(each for part in parts for each in receipt(Path(part))["inputs"])
    write_receipt(Path(out), json.loads(params), list(inputs))


if __name__ == "__main__":
    name, section, output, *folders = sys.argv[1:]
    try:
        parsed = STAGES[name].model_validate_json(section)
        call_stage(name, parsed, [Path(each) for each in folders], Path(output))
    except (WhatsigError, OSError) as error:
        sys.exit(f"whatsig: {error}")
