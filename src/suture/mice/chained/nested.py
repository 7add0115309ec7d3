"""A chain for rows that fall into patients or centres.

A column that its group shares gets one draw a group, from the group's means. Another is drawn along the
patient's trajectory, from the row, the patient's means and the visits before and after.
"""

from collections.abc import Iterator

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.mice.chained.chain import DONORS, Chain, Regression
from suture.mice.chained.correlated import WorkingCorrelation, information
from suture.mice.chained.donors import match
from suture.mice.chained.nesting import Groups
from suture.mice.chained.plan import Equation, Inputs, Plan
from suture.mice.chained.regressions import draw_levels
from suture.mice.chained.switches import Switches
from suture.mice.chained.trajectories import Forecast, Trajectories, broken_line
from suture.mice.families import Posterior

_MOST_DONORS, _APART = 5_000, 1e3
_MOST_STATES = 12  # The transitions take memory by its square.
_PATHS = 3  # A path and the patient's means are drawn in turn, so many times a sweep.


class NestedChain(Chain):
    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        super().__init__(plan, rng)
        self._models: dict[tuple[str, bool], Trajectories] = {}
        self._starts: dict[tuple[str, int], Matrix] = {}
        self._switches = dict(self._rare_switches())

    def _numbers(self, equation: Equation, is_first: bool) -> Vector:
        inputs = equation.first_sweep if is_first else equation.inputs
        if self._follows_trajectory(equation, is_first):
            return self._along_trajectory(equation, inputs)
        if inputs.centres and (is_first or not equation.without_outcome):
            return self._across_centres(equation, inputs)[equation.units.codes]
        return super()._numbers(equation, is_first)[equation.units.codes]

    def _across_centres(self, equation: Equation, inputs: Inputs) -> Vector:
        """Residuals from many donors: the nearest few would serve a whole centre, and set it apart."""
        known, fitted, wanted = self._means(equation, inputs, with_gaps=False)
        support, unit = self.plan.support(equation), equation.column.high - equation.column.low
        count = int(2 * len(known) ** 0.5) if support.is_heaped(known).any() else 1 + len(known) // 3
        donors = match(fitted, wanted, count, self.rng)[0]
        return support.moved(known[donors], unit * (wanted - fitted[donors]))

    def _along_trajectory(self, equation: Equation, inputs: Inputs) -> Vector:
        values = self.cells[equation.column.name]
        targets, centre, scale = self._targets(equation)
        model = self._model(equation, inputs, is_compatible=False)
        model.redraw(self._design(equation, inputs, model.basis), targets, self.rng)
        donors, drawn = model.donors, values.copy()
        # A first visit, of which less is known, takes its donor from other first visits.
        offered = donors.means[:, 0] + _APART * donors.is_first
        # Resampled, since many gaps rest on the few donors at an edge, whose residuals are only a sample.
        pool = self.rng.integers(len(offered), size=min(len(offered), _MOST_DONORS))
        pool, count = pool[offered[pool].argsort()], max(int(len(pool) ** 0.5), DONORS)

        def draw(gaps: Forecast) -> Matrix:
            """The gap's mean, and the residual of a donor with a like mean, scaled to the gap's variance."""
            wanted = gaps.means[:, 0] + _APART * gaps.is_first
            chosen = pool[match(offered[pool], wanted, count, self.rng)[0]]
            donated, ratios = values[donors.rows[chosen]], gaps.variances / donors.variances[chosen]
            residuals = (targets[donors.rows[chosen]] - donors.means[chosen])[:, 0] * np.sqrt(ratios)
            shifts = centre + scale * (gaps.means[:, 0] + residuals) - donated
            drawn[gaps.rows] = self.plan.support(equation).moved(donated, shifts)
            return (drawn[gaps.rows, None] - centre) / scale

        model.fill(draw)
        return drawn[equation.gaps]

    def _utilities(self, equation: Equation, is_first: bool) -> Matrix:
        name, levels = equation.column.name, len(equation.column.levels)
        if name in self._switches:
            return self._between_switches(equation, is_first)[:, equation.gaps]
        if levels == 1 or not self._follows_trajectory(equation, is_first):
            return super()._utilities(equation, is_first)[:, equation.units.codes]
        inputs = equation.first_sweep if is_first else equation.inputs
        targets, centre, scale = self._targets(equation)
        model = self._model(equation, inputs, is_compatible=False)
        design = self._design(equation, inputs, model.basis)
        model.redraw(design, targets, self.rng)
        before = self.plan.nesting.neighbours[0]
        has_previous = (before != np.arange(len(before))) & (self.plan.nesting.times is not None)

        def predictors(forecast: Forecast) -> Matrix:
            """A linear discriminant's log odds given the other visits, the visit before, and the design."""
            odds = (centre + scale * forecast.means - 0.5) / (scale**2 * forecast.variances[:, None])
            previous = scale * targets[before[forecast.rows]] * has_previous[forecast.rows, None]
            return np.vstack([np.arcsinh(odds.T / 4), previous.T, design[forecast.rows].T])

        learning, centres = predictors(model.donors), self._centres(name, inputs)
        start = self._starts.get((name, len(learning)), np.zeros((levels - 1, len(learning))))
        prior = centres.within(0.1 * np.eye(len(learning)))
        self._starts[name, len(learning)], slopes, log_odds_at = draw_levels(
            equation.column.grades, learning, self.cells[name][model.donors.rows], prior, start, self.rng
        )
        centres.redraw(slopes, 1.0, self.rng)
        utilities = self.rng.gumbel(size=(levels, len(design)))

        def draw(gaps: Forecast) -> Matrix:
            utilities[:, gaps.rows] += log_odds_at(predictors(gaps))
            drawn = utilities[:, gaps.rows].argmax(axis=0)
            targets[gaps.rows] = ((drawn[:, None] == np.arange(1, levels)) - centre) / scale
            return targets[gaps.rows]

        model.fill(draw)
        return utilities[:, equation.gaps]

    def _rare_switches(self) -> Iterator[tuple[str, Switches]]:
        """Not under follow-up, where an event ends the rows, and so is no shift within a patient."""
        nesting, analysis = self.plan.nesting, self.plan.problem.analysis
        if nesting.times is None or (analysis and analysis.family.has_time):
            return
        for equation in self.plan.equations:
            name, levels = equation.column.name, len(equation.column.levels)
            if 1 < levels <= _MOST_STATES and nesting.varies(name):
                switches = Switches(nesting, self.cells[name], equation.observed, levels)
                if switches.are_rare:
                    yield name, switches

    def _between_switches(self, equation: Equation, is_first: bool) -> Matrix:
        """The utilities in every row, of a category that seldom changes."""
        name, nesting, rng = equation.column.name, self.plan.nesting, self.rng
        assert nesting.patients is not None and nesting.times is not None
        inputs, switches = equation.first_sweep if is_first else equation.inputs, self._switches[name]
        constant, time = self.features[inputs.constant], nesting.times - nesting.times.mean()
        transitions = switches.transitions(np.vstack([constant, time / (2 * time.std() or 1.0)]), rng)
        courses = [constant * knot for knot in broken_line(nesting, equation.observed).T[1:]]
        designs = [np.vstack([*own, *courses]) for own in self._at_each_level(equation)]
        residuals = switches.residuals(self.features[inputs.varying], np.array(designs), rng)
        copied = nesting.patients.spread(switches.recorded, nesting.times)
        first = self._first_levels(equation, inputs, copied)
        # A patient without a record starts afresh, or the means would hold the path where it began.
        afresh = (first + rng.gumbel(size=first.shape)).argmax(axis=0)
        is_unrecorded = np.isnan(copied)
        path = np.where(
            is_unrecorded, afresh[nesting.patients.codes], copied if is_first else self.cells[name]
        )
        for _ in range(_PATHS):
            evidence = switches.evidence(residuals, path.astype(int), rng)
            utilities = switches.utilities(first, transitions, evidence, rng)
            path = utilities.argmax(axis=0)
        return utilities

    def _at_each_level(self, equation: Equation) -> Iterator[list[Matrix]]:
        """The features that depend on a category, as they would be if every row had one level."""
        for level in range(len(equation.column.levels)):
            cells = self.cells | {equation.column.name: np.full(self.features.shape[1], float(level))}
            cells = self.plan.passive.updated(cells, slice(None))
            yield [block.compute(cells).T for block in equation.dependants]

    def _first_levels(self, equation: Equation, inputs: Inputs, copied: Vector) -> Matrix:
        """The log odds of each level (rows) at each patient's first visit, given the patient's means."""
        nesting, centres = self.plan.nesting, self._centres(equation.column.name, inputs)
        assert nesting.patients is not None
        means = nesting.patients.means(self.features[inputs.features])
        codes = copied[nesting.patients.one_of_each(nesting.order)]
        known, start = ~np.isnan(codes), np.zeros((len(equation.column.levels) - 1, len(means)))
        # What is the same in every patient, as the mean visit may be, would only add the noise of its prior.
        means[1:][np.ptp(means[1:], axis=1) < 1e-9] = 0.0
        _, slopes, log_odds_at = draw_levels(
            equation.column.grades,
            means[:, known],
            codes[known],
            centres.within(inputs.prior),
            start,
            self.rng,
        )
        centres.redraw(slopes, 1.0, self.rng)
        return log_odds_at(means)

    def _follows_trajectory(self, equation: Equation, is_first: bool) -> bool:
        return self.plan.nesting.varies(equation.column.name) and (is_first or not equation.without_outcome)

    def _targets(self, equation: Equation) -> tuple[Matrix, Vector, Vector]:
        """The column or its levels' indicators, standardised, with their centres and scales."""
        column, values = equation.column, self.cells[equation.column.name][:, None]
        targets = (values == np.arange(1, len(column.levels))) * 1.0 if column.is_category else values
        centre, reach = targets[equation.observed].mean(axis=0), column.high - column.low or 1.0
        scale = reach * ((targets[equation.observed] - centre) / reach).std(axis=0)
        scale[scale == 0] = 1.0
        return (targets - centre) / scale, centre, scale

    def _model(self, equation: Equation, inputs: Inputs, *, is_compatible: bool) -> Trajectories:
        """A compatible draw is made given the patient's own level and slope, which all the rows inform."""
        if (key := (equation.column.name, is_compatible)) not in self._models:
            nesting, known, gaps = self.plan.nesting, equation.observed, equation.gaps
            if is_compatible:
                known, gaps = np.concatenate([known, gaps]), gaps[:0]
            basis = broken_line(nesting, known, 2) if is_compatible else broken_line(nesting, known)
            self._models[key] = Trajectories(nesting, basis, known, gaps, inputs.centres)
        return self._models[key]

    def _design(self, equation: Equation, inputs: Inputs, basis: Matrix) -> Matrix:
        """The row's inputs, the other visits of those that vary, and a course in time for the rest."""
        nesting, varying = self.plan.nesting, self.features[inputs.varying]
        assert nesting.patients is not None
        context = [nesting.patients.means(varying)[:, nesting.patients.codes]]
        if nesting.times is not None:
            context += [varying[:, rows] - varying for rows in nesting.neighbours]
            context += [self.features[inputs.constant] * knot for knot in basis.T[1:]]
        own, centres = np.split(self.features[inputs.features], [len(inputs.features) - inputs.centres])
        others = np.vstack([own[1:], *context])
        # What never varies among the observed rows would bring only the noise of its prior to the gaps.
        return np.vstack([own[:1], others[np.ptp(others[:, equation.observed], axis=1) > 1e-9], centres]).T

    def _regression(self, equation: Equation, inputs: Inputs, *, with_gaps: bool) -> Regression:
        name, nesting, features = equation.column.name, self.plan.nesting, self.features[inputs.features]
        observed, gaps, places, prior = equation.observed, equation.gaps, inputs.features, inputs.prior
        if (groups := nesting.shared.get(name)) is not None:
            observed, gaps = groups.one_of_each(observed), groups.one_of_each(gaps)
            features = self._of_groups(inputs.features, groups)[:, groups.codes]
        elif nesting.varies(name):
            model = self._model(equation, inputs, is_compatible=True)
            levels = model.redraw(features.T, self._targets(equation)[0], self.rng).T / 2
            features, count = np.vstack([levels, features]), len(levels)
            places, prior = np.r_[-count:0, places], np.pad(prior, (count, 0))
            prior[range(count), range(count)] = 0.1
        rows = np.concatenate([observed, gaps]) if with_gaps else observed
        return Regression(features[:, rows], features[:, gaps], self.cells[name][rows], places, prior)

    def _of_groups(self, places: Indices, groups: Groups) -> Matrix:
        """Each group's means. Of intervals of follow-up, whose number betrays the outcome, the first."""
        analysis = self.plan.problem.analysis
        if analysis is None or analysis.start is None or groups is not self.plan.nesting.patients:
            return groups.means(self.features[places])
        found = self.features[:, groups.one_of_each(self.plan.nesting.order)]
        for block in (block for block in self.plan.blocks if block.role == "outcome"):
            found[block.span] = groups.sums(self.features[block.span] + (block.centre / block.scale)[:, None])
        return found[places]

    def _allowing_for_groups(self, cause: int, posterior: Posterior) -> Posterior:
        """Add the doubt that comes of a patient's rows being alike, and draw the centres' variance."""
        inputs, patients = self.plan.outcome_inputs, self.plan.nesting.patients
        assert self.plan.problem.analysis is not None
        family, features = self.plan.problem.analysis.family, self.features[inputs.features]
        scores, centres = posterior.draw @ features, self._centres(cause, inputs)
        weights = information(posterior, scores)
        precision = 1.0 if family.ratio else max(weights.mean(), 1e-12)
        if patients is not None and (self._repeats_outcome or not family.has_time):
            alike = 1.0 if self._repeats_outcome else WorkingCorrelation(posterior, scores, patients).value
            noise = np.sqrt(alike * weights) * self.rng.standard_normal(len(patients))[patients.codes]
            curvature = (features * weights) @ features.T + precision * centres.within(inputs.prior)
            posterior = posterior._replace(draw=posterior.draw + np.linalg.solve(curvature, features @ noise))
        centres.redraw(posterior.draw, precision**-0.5, self.rng)
        return posterior

    @property
    def _repeats_outcome(self) -> bool:
        """Whether a patient has one outcome, which stands on each row."""
        assert self.plan.problem.analysis is not None
        return not any(map(self.plan.nesting.varies, self.plan.problem.analysis.outcome_columns))

    def _outcome_weights(self, equation: Equation, candidates: Matrix) -> Matrix:
        return super()._outcome_weights(equation, candidates[:, equation.units.codes])

    def _log_likelihood(self, posterior: Posterior, scores: Matrix, equation: Equation) -> Matrix:
        analysis, nesting, gaps = self.plan.problem.analysis, self.plan.nesting, equation.gaps
        assert analysis is not None
        patients, groups = nesting.patients, nesting.shared.get(equation.column.name, nesting.patients)
        if patients is not None and self._repeats_outcome:
            shares = 1 / patients.sizes[patients.codes[gaps]]
            return equation.units.sums(shares * posterior.log_likelihood(scores, gaps))
        if patients is None or analysis.family.has_time or groups is not patients:
            return equation.units.sums(posterior.log_likelihood(scores, gaps))
        now = posterior.draw @ self.features[self.plan.outcome_inputs.features]
        return WorkingCorrelation(posterior, now, patients).log_likelihood(scores, gaps, equation.units)
