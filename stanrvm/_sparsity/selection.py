"""Selecting the relevance vectors, in one order for every size.

Columns are added one at a time, and earlier choices revised, until little enough is lost. Those
vectors are then ordered by forward selection among themselves, and any more are added after
them. So the sizes are nested, and the default one loses nothing by that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._support.arrays import Array
from .._support.progress import checkpoint, counting
from .projection import Projection, Submodel

#: Columns serve equally if their score statistics are within this share of the best.
_EQUAL = 0.05
#: A vector gives way only to one that takes this share off the divergence.
_BETTER = 0.01
#: Earlier choices are revised at every size up to so many weights, and at every fifth up to the
#: second number. Beyond, it costs much and gains little.
_ALWAYS_REVISED, _MOST_REVISED = 20, 30
#: From so many vectors, each step adds this share more at once.
_MOST_SINGLY, _BATCH_SHARE = 40, 0.12
#: A new vector may push old ones out. A size is given up after this many such exchanges.
_MOST_EXCHANGES = 30


class Selection:
    """`most` is a size at which to give up the search for enough.

    With a `title` it shows a bar.
    """

    def __init__(
        self, projection: Projection, most: int | None = None, title: str = ""
    ) -> None:
        self.projection, self.most, self.title = projection, most, title
        self.squares = projection.columns**2

    @cached_property
    def fewest(self) -> Submodel:
        """The first submodel that loses little enough; failing that, the last."""
        for step in counting(self._search(), self.title):
            size = len(step.chosen)
            if (size and self.projection.is_enough(step)) or size >= (self.most or np.inf):
                break
        return step

    def path(self) -> Iterator[Submodel]:
        """Sizes 0, 1, 2 and so on, for as long as a column adds something new."""
        projection, left = self.projection, list(self.fewest.chosen)
        yield (step := projection.null)
        while (column := self._next(step, left)) is not None:
            left = [other for other in left if other != column]
            yield (step := projection.fitted((*step.chosen, column), step))

    def _next(self, step: Submodel, left: Sequence[int]) -> int | None:
        scores = self._scores(step)
        if left:
            return left[int(scores[list(left)].argmax())]
        return self._typical(scores)

    def _search(self) -> Iterator[Submodel]:
        yield (step := self.projection.null)
        while len((grown := self._grown(step)).chosen) > len(step.chosen):
            weights = len(grown.chosen) * self.projection.family.outputs
            is_due = weights <= _ALWAYS_REVISED or (
                weights <= _MOST_REVISED and len(grown.chosen) % 5 == 0
            )
            yield (step := self._revised(grown) if is_due else grown)
        if grown.kl < step.kl and len(grown.chosen) == len(step.chosen):
            yield grown

    def _fitted(self, chosen: tuple[int, ...], near: Submodel) -> Submodel:
        """The submodel on those of the columns that keep a weight."""
        step = self.projection.fitted(chosen, near)
        is_kept = np.r_[True, step.coefficients[1:].any(axis=1)]
        kept = tuple(np.array(chosen, np.intp)[is_kept[1:]].tolist())
        return replace(step, chosen=kept, coefficients=step.coefficients[is_kept])

    def _with_additions(self, step: Submodel) -> Submodel:
        added = self._batch(step) if len(step.chosen) >= _MOST_SINGLY else []
        if not added and (best := self._typical(self._scores(step))) is not None:
            added = [best]
        return self._fitted((*step.chosen, *added), step) if added else step

    def _grown(self, step: Submodel) -> Submodel:
        """Add vectors; failing that, return the best submodel that was found on the way."""
        latest = step
        for _ in range(_MOST_EXCHANGES):
            before, latest = latest, self._with_additions(latest)
            if len(latest.chosen) > len(step.chosen) or latest.chosen == before.chosen:
                break
        return latest

    def _revised(self, step: Submodel) -> Submodel:
        """Each earlier column in turn gives way to a clearly better one, if there is one."""
        for column in step.chosen[:-1]:
            if column not in step.chosen:
                continue
            rest = tuple(other for other in step.chosen if other != column)
            other = self._with_additions(self._fitted(rest, step))
            is_new = len(other.chosen) == len(step.chosen) and column not in other.chosen
            if is_new and other.kl < (1 - _BETTER) * step.kl:
                step = other
        return step

    @cached_property
    def _remoteness(self) -> Array:
        """Each candidate's mean squared distance, by the kernel, from those of its
        own class."""
        projection = self.projection
        block = projection.candidates
        among = block.kernel(block.centres, block.centres)
        squares = np.diag(among)[:, None] + np.diag(among) - 2 * among
        strata = projection.family.strata(projection.responses)
        return np.average(squares, axis=1, weights=strata[:, None] == strata)

    def _typical(self, scores: Array) -> int | None:
        """Of the columns that would serve equally, that of the least remote row."""
        if not scores.any():
            return None
        equals = np.flatnonzero(scores >= (1 - _EQUAL) * scores.max())
        return int(equals[self._remoteness[equals].argmin()])

    def _scores(self, step: Submodel) -> Array:
        """Each column's score statistic, summed over the outputs in which it would pull the way
        that it may. It is 0 for a column that adds nothing new."""
        checkpoint()
        projection = self.projection
        phi, columns = projection.phi(step.chosen), projection.columns
        residual, curvature = projection.target.derivatives(phi @ step.coefficients)
        scores, wholes = residual.T @ columns, curvature.T @ self.squares
        total = np.zeros(scores.shape[1])
        for k, (score, whole) in enumerate(zip(scores, wholes, strict=True)):
            root = np.sqrt(curvature[:, k])
            is_free = np.r_[True, step.coefficients[1:, k] != 0]
            axes = np.linalg.qr(phi[:, is_free] * root[:, None])[0]
            new = whole - (((axes.T * root) @ columns) ** 2).sum(axis=0)
            usable = new > 10 * projection.target.ridge * whole
            usable &= score * projection.signs[:, k] >= 0
            total[usable] += score[usable] ** 2 / new[usable] + 1e-300
        total[list(step.chosen)] = 0
        return total

    def _batch(self, step: Submodel) -> list[int]:
        """Several columns, by forward selection with the outputs' mean curvature held fixed."""
        projection = self.projection
        phi, chosen = projection.phi(step.chosen), list(step.chosen)
        residual, curvature = projection.target.derivatives(phi @ step.coefficients)
        root = np.sqrt(curvature.mean(axis=1))[:, None]
        axes, new = np.linalg.qr(phi * root)[0], projection.columns * root
        least = 10 * projection.target.ridge * np.einsum("ij,ij->j", new, new)
        new -= axes @ (axes.T @ new)
        pulls, left = new.T @ (residual / root), np.einsum("ij,ij->j", new, new)
        factor = np.zeros((int(_BATCH_SHARE * len(chosen)), len(left)))
        for row in factor:
            allowed = np.where(pulls * projection.signs >= 0, pulls, 0)
            scores = (
                (allowed**2).sum(axis=1) / np.maximum(left, least + 1e-300) * (left > least)
            )
            scores[chosen] = 0
            if (column := self._typical(scores)) is None:
                break
            chosen.append(column)
            row[:] = (new[:, column] @ new - factor[:, column] @ factor) / np.sqrt(left[column])
            pulls -= np.outer(row, pulls[column] / np.sqrt(left[column]))
            left -= row**2
        return chosen[len(step.chosen) :]
