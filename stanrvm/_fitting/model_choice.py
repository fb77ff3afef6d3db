"""Choosing the likelihood and the basis together, since each depends on the other.

A kernel that is learnt under the wrong noise takes that noise for signal. So the kernel is
learnt under the plainest family, every candidate is scored on its columns, and if another wins
the kernel is learnt again under that. A long table makes these choices on a sample, and then
learns its kernel once more.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._basis.building import SelectedBasis
from .._basis.noise_basis import NoiseBasis
from .._basis.raw import raw_basis
from .._design.design import Design
from .._engines.registry import ENGINES
from .._families import candidates, registry
from .._families.candidates import DEPARTURE_COST, Candidates
from .._families.family import Family
from .._families.hurdle import masses_of
from .._families.overdispersion import overdispersed, weighted_down
from .._families.piles import resolution
from .._kernel.latent import LEARNING_ROWS, learning_rows
from .._model.layout import Role
from .._model.rows import Rows
from .._model.training_set import TrainingSet
from .._support.arrays import Array
from .._support.errors import RVMValueError
from .basis_choice import BasisKernel, has_kernel, learn_basis_kernel
from .family_search import FamilySearch, Likelihood
from .refinement import refined
from .response_scale import ResponseScale
from .spec import Spec

#: Times that the kernel may be learnt. After the last, only the noise is fitted again.
_MOST_ROUNDS = 3
#: A change in the rows' log dispersions, as a root mean square, that leaves the kernel as it
#: is.
_SAME_NOISE = 0.2
#: Of a long table, enough rows to choose a family and a few terms for its noise.
_CHOOSING_ROWS = 1_000


@dataclass(frozen=True)
class SelectedModel:
    """All that is settled before an engine runs."""

    family: Family
    scale: ResponseScale
    selected: SelectedBasis
    noise: NoiseBasis | None = None
    #: For an engine that prunes, the basis of one that does not, if its fit will need that.
    whole: SelectedBasis | None = None


def _may_add_masses(spec: Spec, design: Design) -> bool:
    """Whether family="auto" may give the response's piles point masses."""
    family = design.family
    return (
        spec.response.family == "auto"
        and not (family.has_classes or family.call or family.known)
        and Role.KERNEL in design.encoder.layout.role
        and not design.encoder.offsets
        and spec.basis != "raw"
    )


def chooses_any_family(spec: Spec, design: Design) -> bool:
    """Whether family="auto" may also change the response's scale.

    It may not if a coefficient, or a formula for the noise, must keep the response's units.
    """
    role = design.encoder.layout.role
    return _may_add_masses(spec, design) and not (Role.LINEAR in role or Role.NOISE in role)


def learns_noise(spec: Spec, family: Family) -> bool:
    """Whether a model with a kernel learns how its noise varies. One without is like R's lm."""
    return spec.response.noise is None and spec.basis != "raw" and bool(family.dispersion)


def candidates_for(spec: Spec, design: Design) -> Candidates:
    """The families to choose among, apart from any point masses that family="auto" may add."""
    family, rows = design.family, _likelihood_rows(design)[0]
    y, weight, with_kernel = rows.y, rows.weight, Role.KERNEL in design.encoder.layout.role
    if family.has_classes:
        return Candidates.among(family)
    if family.has_censoring:
        role, named = (
            design.encoder.layout.role,
            None if spec.response.family == "auto" else family,
        )
        if Role.LINEAR in role and Role.NOISE in role and not named:
            raise RVMValueError(
                "With linear() terms Surv() has proportional hazards, and no scale for noise= "
                "to vary. Name family='weibull' or 'lognormal', whose coefficients are on log "
                "time."
            )
        is_on_log_time = Role.NOISE in role or bool(design.encoder.offsets)
        return candidates.of_lifetimes(
            named, y, weight, has_linear=Role.LINEAR in role, is_on_log_time=is_on_log_time
        )
    if chooses_any_family(spec, design):
        return candidates.supported_families(y, weight)
    if spec.response.family == "auto" and not family.call:
        if family.known or spec.basis == "raw":
            return Candidates.among(family)
        is_logarithm = any(offset.has_logarithm for offset in design.encoder.offsets)
        found = candidates.UNTRANSFORMED
        if design.encoder.offsets:
            found = candidates.with_offset(
                y, rows.offset, is_logarithm=is_logarithm, has_kernel=with_kernel
            )
        # With no kernel it is lm's or lmer's model.
        return found if with_kernel else replace(found, learns_shape=False)
    if spec.response.family in registry.CHOOSING[1:]:
        if of_kind := candidates.of_kind(spec.response.family, y, weight):
            return of_kind
        raise RVMValueError(
            f"family={spec.response.family!r} needs a pile of rows on one value, such as 0, "
            f"and at least three other values. {design.response.name!r} has no such rows. "
            f"Use family={candidates.able_name(y)!r}."
        )
    return candidates.named(family, has_kernel=with_kernel and spec.basis != "raw")


def choose_model(spec: Spec, design: Design) -> SelectedModel:
    options, data = candidates_for(spec, design), _distinct(design)
    y, weight = data.rows.y, data.rows.weight
    hurdle = candidates.found_hurdle(y, weight) if _may_add_masses(spec, design) else None
    if hurdle is None:
        return _Rounds(spec, design.rows, data, options).selected()
    with_masses = candidates.hurdle_candidates(
        hurdle, y, weight, may_transform=chooses_any_family(spec, design)
    )
    if resolution(y):  # On a grid every value has a mass, so a further one needs evidence.
        plain = _Rounds(spec, design.rows, data, options)
        if not plain.is_beaten_by_hurdle(with_masses):
            return plain.selected()
    return _Rounds(spec, design.rows, data, with_masses).selected()


def _likelihood_rows(design: Design) -> tuple[Rows, Array]:
    """The fitted rows without any slips, and their positions."""
    rows, at = design.fitted_rows, np.flatnonzero(~design.is_slip)
    return (rows.take(at) if design.slips else rows), at


def _distinct(design: Design) -> TrainingSet:
    """The distinct rows in the response's units, in an order that does not depend on them."""
    (rows, at), layout, family = _likelihood_rows(design), design.encoder.layout, design.family
    ordering = rows
    if rows.y.ndim == 1 and not family.has_classes:
        mean, sd = rows.mean_and_sd()
        ordering = replace(rows, y=(rows.y - mean) / sd if 0 < sd < np.inf else rows.y)
    merged, first = ordering.merged(layout)
    return TrainingSet(replace(merged, y=rows.y[first]), layout, family, at[first])


def _choosing_rows(data: TrainingSet) -> TrainingSet:
    """The rows that choose the likelihood: a sample of a long table."""
    if len(data) <= LEARNING_ROWS:
        return data
    return data.take(learning_rows(data, _CHOOSING_ROWS))


class _Rounds:
    """The kernel and the likelihood in turns, until the likelihood stays as it was."""

    def __init__(self, spec: Spec, rows: Rows, data: TrainingSet, options: Candidates) -> None:
        self.spec, self.rows, self.options = spec, rows, options
        masses = masses_of(options.first)
        self.data = data.take(masses.split(data.rows.y)[0][0]) if masses else data
        self.likelihood = Likelihood.of(options.first, self.data, centred=spec.basis != "raw")
        self.learnt: BasisKernel | None = None
        may_vary = any(learns_noise(spec, family) for family in options.starts)
        self.learns_noise = may_vary and has_kernel(self.data) and not options.is_quasi
        has_choice = (
            len(options.costs) > 1 or options.learns_shape or Role.NOISE in data.layout.role
        )
        self.search: FamilySearch | None = None
        self.pilot: SelectedBasis | None = None
        if has_choice or self.learns_noise:
            self._take_turns(_choosing_rows(self.data))

    def _take_turns(self, sample: TrainingSet) -> None:
        options, learnt = self.options, None
        self.likelihood = Likelihood.of(options.first, sample, centred=self.spec.basis != "raw")
        is_whole = sample is self.data
        last = _MOST_ROUNDS if is_whole else _MOST_ROUNDS - 1
        for rounds in range(1, last + 1):
            old = self.likelihood
            self.learnt = learnt = learn_basis_kernel(self.spec, old.data, learnt)
            self.pilot = pilot = learnt.whole_basis(self._pilot_size, may_grow=is_whole)
            columns = pilot.problem.phi[:, pilot.problem.fixed :]
            self.search = self._search(sample, columns, options)
            if rounds == last:
                options = replace(options, starts=(), neighbours={})
            self.likelihood = new = self.search.fitted(self.search.best(options, old.family))
            change = new.data.rows.noise_offset - old.data.rows.noise_offset
            is_same_noise = old.data.share @ change**2 < _SAME_NOISE**2
            if new.family == old.family and (is_same_noise or not (learnt.kernel and is_whole)):
                return
            options = replace(options, starts=self.search.contenders())

    def _search(self, data: TrainingSet, columns: Array, options: Candidates) -> FamilySearch:
        return FamilySearch(
            data, columns, learns_noise=self.learns_noise, learns_shape=options.learns_shape
        )

    @property
    def _prunes(self) -> bool:
        return ENGINES[self.spec.engine].prunes

    @property
    def _pilot_size(self) -> int | None:
        return None if self._prunes else self.spec.size

    def is_beaten_by_hurdle(self, with_masses: Candidates) -> bool:
        """Whether point masses have more evidence, on this basis and the rows that
        were scored."""
        search, masses = self.search, masses_of(with_masses.first)
        assert search
        assert masses
        sample, columns = search.data, search.columns
        (clear, excess), *facing = masses.split(sample.rows.y)
        if len(clear) == len(sample) or len(np.unique(excess)) < 2:
            return False
        rest = self._search(sample.take(clear), columns[clear], with_masses)
        total = rest.scores[rest.best(with_masses, with_masses.first)]
        for at, clears in facing:
            outcomes = replace(sample.take(at), rows=replace(sample.rows.take(at), y=clears))
            ascent = Likelihood.of(registry.CLEARING, outcomes).ascent(columns[at])
            total += ascent.with_constant_noise().log_evidence - DEPARTURE_COST
        return total > search.scores[self.likelihood.family]

    def selected(self) -> SelectedModel:
        spec, family = self.spec, self.likelihood.family
        if spec.basis == "raw":
            plain, prunes = Likelihood.of(family, self.data, centred=False), self._prunes
            basis = raw_basis(self.rows, plain.data, spec.kernel, to_prune=prunes)
            return SelectedModel(family, plain.scale, basis)
        learnt = self._on_all_rows()
        whole = None
        if not self._prunes or family.dispersion or self.data.layout.has_terms_outside_kernel:
            whole = self._refined(self.pilot or learnt.whole_basis(self._pilot_size), learnt)
            whole = learnt.pooled(self._with_likelihood(whole))
        scale, fit, family = self.likelihood.scale, self.likelihood.fit, self._family
        noise = fit.basis if fit else None
        shaped = candidates.with_shape(family, fit.shape) if fit and fit.shape else family
        if whole and not self._prunes:
            return SelectedModel(shaped, scale, whole, noise)
        selected = learnt.pooled(self._with_likelihood(learnt.basis_to_prune(spec.size)))
        return SelectedModel(shaped, scale, selected, noise, whole)

    def _on_all_rows(self) -> BasisKernel:
        """The kernel. If the likelihood was chosen on a sample, both are fitted again."""
        learnt, pilot, chosen = self.learnt, self.pilot, self.likelihood
        if learnt and len(chosen.data) == len(self.data):
            return learnt
        self.pilot = None
        if learnt and pilot and chosen.fit:
            columns = learnt.pooled(pilot).basis(self.data.rows)[:, pilot.problem.fixed :]
            self.likelihood = Likelihood.of(chosen.family, self.data).refitted(
                chosen.fit, columns
            )
        return learn_basis_kernel(self.spec, self.likelihood.data, learnt)

    def _refined(self, selected: SelectedBasis, learnt: BasisKernel) -> SelectedBasis:
        """The basis, with any local kernel that a long table asks for."""
        most = ENGINES[self.spec.engine].local_centres if self.spec.size is None else 0
        if len(self.data) <= LEARNING_ROWS:
            return selected
        noisy = replace(selected, problem=self.likelihood.with_noise(selected.problem))
        selected, fit = refined(noisy, self.likelihood, learnt.data, most)
        if fit and self.likelihood.fit:
            self.likelihood = self.likelihood.with_fit(fit)
        return selected

    @property
    def _family(self) -> Family:
        """The family that was chosen, or the quasi-likelihood that stands for it."""
        family, fit = self.likelihood.family, self.likelihood.fit
        if fit and self.options.is_quasi and family != self.options.first:
            (dispersion,) = fit.sites.aux.values()
            return overdispersed(self.options.first, dispersion)
        return family

    def _with_likelihood(self, selected: SelectedBasis) -> SelectedBasis:
        """Give a basis the last round's noise, or else the quasi-likelihood's weights."""
        problem, fit, family = selected.problem, self.likelihood.fit, self._family
        if fit and family != self.likelihood.family:
            y, offset = weighted_down(family, problem.y, problem.offset, fit.mean)
            problem = replace(problem, family=family, y=y, offset=offset, start=None)
        else:
            problem = self.likelihood.with_noise(problem)
        return replace(selected, problem=problem)
