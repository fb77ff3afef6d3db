"""What Stan was given for a fit, and what CmdStan wrote."""

import copy
from pathlib import Path
from typing import Any

from .._model.posterior import StanInput
from .._support.errors import RVMValueError
from .._support.files import replacing
from .._training.model import FittedModel


def stan_input(model: FittedModel) -> StanInput:
    model.design.require_rows()
    if model.posterior.stan is None:
        raise RVMValueError(
            "Only a fit by engine='nuts', before sparsify(), has a Stan program and its "
            "files. to_csv() writes any fit's draws."
        )
    return model.posterior.stan


def stan_data(model: FittedModel, event: Any) -> dict[str, Any]:
    runs = stan_input(model).data
    if (event is None) != (len(runs) == 1):
        raise RVMValueError(
            "One versus all has a run for each class, and event= must name one. For any "
            "other family, leave it out."
        )
    run = 0 if event is None else model.classes_for("event=").code_of(event)
    return copy.deepcopy(dict(runs[run]))


def write_output(model: FittedModel, folder: Path) -> list[Path]:
    """Returns the CSV files."""
    stan_input(model)  # Refuses a fit that has none.
    paths = {folder / name: content for name, content in model.posterior.files.items()}
    for path, content in paths.items():
        with replacing(path, make_folder=True) as scratch:
            scratch.write_bytes(content)
    return [path for path in paths if path.suffix == ".csv"]
