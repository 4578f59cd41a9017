"""What every section of params.yaml shares."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, PositiveInt

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
"""A name that is safe as a folder and as a registered model."""


class Section(BaseModel):
    """A validated, immutable group of parameters. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Tracking(Section):
    """Where runs are logged and models are registered."""

    uri: str = "sqlite:///mlflow.db"
    experiment: str = "whatsig"


class Schedule(Section):
    """How the training loop optimises, and when it stops."""

    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    momentum: NonNegativeFloat = 0.9
    weight_decay: NonNegativeFloat = 0.0
    decay: Literal["cosine", "constant"] = "cosine"
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of the schedule over which the learning rate rises from zero."""
    batch_size: PositiveInt = 256
    epochs: PositiveInt
    checks: PositiveInt | None = None
    """Validations and checkpoints, evenly spaced over the schedule. One an epoch if not set."""
    patience: PositiveInt | None = None
    """Stop after this many checks without a better validation score."""
    minutes: PositiveFloat | None = None
    """A budget. If the epochs would take longer, the whole schedule shrinks to fit it."""
    clock: Literal["cpu", "wall"] = "cpu"
    """What the budget counts: this process's CPU time, or elapsed time."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: Annotated[int, Field(ge=0)] | None = None
    """Processes that prepare batches, which do not depend on their number. If not set, a GPU
    gets the spare cores, and a CPU none."""
