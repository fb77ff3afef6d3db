"""What Stan was given for a fit, and what CmdStan wrote."""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from .._cmdstan import csv_files
from .._fitting.model import FittedModel
from .._model.group_block import group_parameter_names
from .._model.posterior import StanInput
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .._support.files import replacing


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
    """Write a fit's draws as CmdStan's files, and return the paths of the CSV files."""
    stan_input(model)  # Refuses a fit that has none.
    posterior, written = model.posterior, []
    length = posterior.draws.w.shape[1]
    for number, (run_folder, sampler) in enumerate(posterior.statistics.items()):
        variables = _variables(model, number, len(posterior.statistics))
        sampler = sampler[:, np.arange(length) * sampler.shape[1] // length]
        names = [name for name in posterior.files if name.rpartition("/")[0] == run_folder]
        chains = [name for name in names if name.endswith(".csv")]
        for name in names:
            content = csv_files.with_length(posterior.files[name], length)
            if name in chains:
                k = chains.index(name)
                drawn = {key: values[k] for key, values in variables.items()}
                content = csv_files.with_draws(content, sampler[k], drawn)
            with replacing(folder / name, make_folder=True) as scratch:
                scratch.write_bytes(content)
        written += [folder / name for name in chains]
    return written


def _variables(model: FittedModel, run: int, runs: int) -> dict[str, Array]:
    """One run's parameters under the Stan program's names, and on its scale."""
    family, predictor = model.design.family, model.predictor
    draws = model.response_scale.standardised(model.posterior.draws, predictor.basis, family)
    scalars = {n: v[..., run] if v.ndim > 2 else v for n, v in draws.scalars.items()}
    shape = draws.w.shape[:2]
    for name, value in family.known.items():
        is_scale = family.scale and name == family.scale.name
        scalars[name] = np.full(shape, value / model.response_scale.unit if is_scale else value)

    def stacked(names: Iterable[str]) -> Array:
        return np.dstack([np.empty((*shape, 0)), *(scalars[name] for name in names)])

    auxiliary = [parameter.name for parameter in family.auxiliary]
    names = group_parameter_names(predictor.basis)
    return {
        **{name: scalars[name] for name in ("mu", "rho", "tau") if name in scalars},
        "aux": stacked([*auxiliary, *names[: len(model.group_sds)]]),
        "cor": stacked(names[len(model.group_sds) :]),
        "alpha": draws.alpha[..., run::runs],
        "w": draws.w[..., run::runs],
        "effects": draws.b,
        "v": stacked(predictor.noise_names),
        **{name: stacked([name]) for name in auxiliary if name.isidentifier()},
    }
