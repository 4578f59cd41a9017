"""The one training loop: CPU or CUDA, one process or several, seeded, budgeted and resumable."""

import copy
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import tqdm

from whatsig.errors import WhatsigError
from whatsig.params.base import Schedule
from whatsig.training import ranks
from whatsig.training.batches import Batches, Feed, MakeBatch
from whatsig.training.checkpoint import History, load, save
from whatsig.training.joint import distribute
from whatsig.training.objective import Objective

BAR_FORMAT = "{desc}: {percentage:3.0f}% [{elapsed}<{remaining}{postfix}]"


def choose_device(schedule: Schedule) -> torch.device:
    if schedule.device == "cuda" and not torch.cuda.is_available():
        raise WhatsigError("device is cuda, but PyTorch finds no CUDA device")
    if schedule.device == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", torch.cuda.current_device())))
    return torch.device("cuda", torch.cuda.current_device())


def mixed_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 where the hardware does it natively."""
    native = torch.cuda.is_bf16_supported if device.type == "cuda" else _cpu_has_bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=native())


def _cpu_has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16", False))


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Flush denormal numbers to zero. Vanishing gradients otherwise slow a CPU many times over."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def one_torch_thread() -> Iterator[int]:
    """Yield the number of threads that torch had. On small tensors they mostly spin."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


def rate_factor(schedule: Schedule, progress: float) -> float:
    """Return the multiple of the learning rate that holds at a progress from 0 to 1."""
    if progress < schedule.warmup:
        return progress / schedule.warmup
    if schedule.decay == "constant":
        return 1.0
    return 0.5 + 0.5 * math.cos(math.pi * (progress - schedule.warmup) / (1 - schedule.warmup))


@torch.no_grad()
def logits_of(network: nn.Module, x: NDArray[Any], batch_size: int = 256) -> NDArray[np.float32]:
    """Run a network that returns (logits, embedding) over many inputs, on its own device."""
    device = next(network.parameters()).device
    batches = (x[start : start + batch_size] for start in range(0, len(x), batch_size))
    logits = [network(torch.tensor(batch, device=device).float())[0] for batch in batches]
    return torch.cat(logits).float().cpu().numpy()


def fit(
    objective: Objective,
    make_batch: MakeBatch,
    *,
    examples: int,
    validate: Callable[[], float] | None,
    schedule: Schedule,
    seed: int,
    checkpoint: Path,
) -> History:
    """Train, and leave the objective on the CPU with the weights that validated best.

    `validate` returns a score, higher being better; it runs in evaluation mode, without
    gradients. With None, every score is 0 and the last weights are kept.
    If `checkpoint` exists, training goes on from it as if it had never stopped.
    Seed torch before building the network: `seed` covers the batches and the dropout.
    Under torchrun every rank calls this, and all end with the same weights.
    """
    device = choose_device(schedule)
    optimizer = objective.to(device).optimizer(schedule)
    rates = [group["lr"] for group in optimizer.param_groups]
    batches = Batches(make_batch, examples, schedule.batch_size, seed)
    steps, checks = schedule.epochs * batches.per_epoch, schedule.checks or schedule.epochs
    history, best = History(), objective.state_dict()
    if checkpoint.exists():
        history, best = load(checkpoint, objective, optimizer)

    loss_of = distribute(objective)
    clock = time.process_time if schedule.clock == "cpu" else time.monotonic
    started, budget = clock() - history.seconds, 60 * (schedule.minutes or math.inf)

    def progress() -> float:
        spent = ranks.agreed((clock() - started) / budget) if schedule.minutes else 0.0
        return min(1.0, max(history.step / steps, spent))

    remaining = range(0) if history.finished else range(history.step, steps)
    feed = Feed(batches, remaining, schedule.workers, device)
    losses: list[Tensor] = []
    due = math.floor(progress() * checks + 1e-9) + 1
    quiet = not ranks.leads()
    if ranks.count() > 1 and not quiet:
        print(f"{ranks.count()} processes share each batch", file=sys.stderr)
    bar = tqdm(desc=checkpoint.stem, total=100, mininterval=5, bar_format=BAR_FORMAT, disable=quiet)
    with bar, _without_denormals():
        for batch in feed:
            factor = rate_factor(schedule, progress())
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * factor
            _seed_step(seed, history.step, device)
            objective.train()
            with mixed_precision(device):
                loss = loss_of(*batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            objective.after_step(rates[0] * factor)
            losses.append(loss.detach())
            history.step += 1
            now = progress()
            bar.update(int(100 * now) - bar.n)
            if now < 1 and now * checks + 1e-9 < due:
                continue

            mean_loss, losses = torch.stack(losses).mean().item(), []
            if not math.isfinite(mean_loss):
                raise WhatsigError(f"{checkpoint.stem}: the loss diverged; lower learning_rate")
            objective.eval()
            with torch.no_grad(), mixed_precision(device):
                score = ranks.agreed(validate()) if validate else 0.0
            history.checks_since_best += 1
            if score > history.best_score or not validate:
                history.best_score, history.checks_since_best = score, 0
                best = copy.deepcopy(objective.state_dict())
            history.seconds = clock() - started
            history.finished = now == 1 or history.checks_since_best == schedule.patience
            row = {"step": history.step, "seconds": history.seconds, "loss": mean_loss}
            history.checks.append({**row, "score": score, "waiting": feed.waiting()})
            shown = {"validation": score} if validate else {}
            bar.set_postfix({"loss": mean_loss, **shown}, refresh=False)
            if ranks.leads():
                save(checkpoint, objective, optimizer, history, best)
            due = math.floor(now * checks + 1e-9) + 1
            if history.finished:
                break
    _seed_step(seed, history.step, device)  # What is drawn next must not depend on a resumption.
    objective.load_state_dict(best)
    objective.cpu().eval()
    return history


def _seed_step(seed: int, step: int, device: torch.device) -> None:
    mixed = int(np.random.SeedSequence([seed, 2, step, ranks.index()]).generate_state(1)[0])
    torch.default_generator.manual_seed(mixed)  # It reads only the low 32 bits of a seed.
    if device.type == "cuda":
        torch.cuda.manual_seed(mixed)
