"""A hurdle model as a composition of plain predictors.

One two-class predictor for each point mass says whether a row clears it. The main predictor is
of the rows that clear them all. Their draws are paired.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from .._design.response import Numbers, Response
from .._families import registry
from .._families.bounds import Bounds
from .._families.hurdle import PointMasses, masses_of
from .._model.rows import Inputs, Rows
from .._onnx.encoder import Encoded
from .._onnx.graph import Tensor
from .._support.arrays import Array
from .predictor import Part, Predictor


def part_responses(response: Response) -> list[Response]:
    """The response of the main part, and then that of each point mass's part."""
    if (masses := masses_of(response.family)) is None:
        return [response]
    assert isinstance(response, Numbers)
    clearing = Numbers(response.expression, response.state, registry.CLEARING)
    return [
        replace(response, family=masses.rest, bounds=Bounds()),
        *[clearing] * len(masses.values),
    ]


def part_rows(response: Response, rows: Rows) -> list[tuple[Rows, Array]]:
    """The rows that each part of a response fits, with its own response; and their
    positions."""
    if (masses := masses_of(response.family)) is None:
        return [(rows, np.arange(len(rows)))]
    return [(replace(rows.take(at), y=y), at) for at, y in masses.split(rows.y)]


def composed(response: Response, parts: Sequence[Predictor]) -> Predictor:
    """The predictor of a response, from one for each of its parts."""
    main, *others = parts
    if not others:
        return main
    return Mixture(
        main.encoder, response, main.terms, main.aux, main.levels, main.noise, (*others,)
    )


@dataclass(frozen=True, eq=False)
class Mixture(Predictor):
    """A predictor with point masses.

    Its terms, parameters and linear predictor are those of the main part.
    """

    #: For each point mass, the predictor of whether a row that faces it clears it.
    classifiers: tuple[Predictor, ...]

    @property
    def _masses(self) -> PointMasses:
        masses = masses_of(self.family)
        assert masses
        return masses

    @cached_property
    def _main(self) -> Predictor:
        response = part_responses(self.response)[0]
        return Predictor(self.encoder, response, self.terms, self.aux, self.levels, self.noise)

    @property
    def parts(self) -> dict[str, Predictor]:
        prefixes = (f"{name}_" for name in self._masses.names)
        return {"": self._main} | dict(zip(prefixes, self.classifiers, strict=True))

    def with_parts(self, parts: Sequence[Predictor]) -> Predictor:
        return composed(self.response, parts)

    def split(self, rows: Rows) -> list[Part]:
        pairs = zip(self.parts.values(), part_rows(self.response, rows), strict=True)
        return [Part(part, *share) for part, share in pairs]

    def _link(self, inputs: Inputs, columns: Array) -> Array:
        return self._main._link(inputs, columns)

    def _parameters_by_row(self, inputs: Inputs, eta: Array) -> dict[str, Callable[[], Array]]:
        pairs = zip(self._masses.names, self.classifiers, strict=True)
        logits = {name: partial(classifier.link, inputs) for name, classifier in pairs}
        return {**super()._parameters_by_row(inputs, eta), **logits}

    def combined_in_graph(self, main_means: Tensor, rows: Encoded) -> Tensor:
        masses = self._masses
        means = (main_means + masses.origin).clip(masses.low, masses.high)
        for value, classifier in reversed(
            list(zip(masses.values, self.classifiers, strict=True))
        ):
            means = value + classifier.link_in_graph(rows).expit() * (means - value)
        return means
