"""L-BFGS on centred features that are scaled or whitened."""

import numpy as np
from scipy.linalg import eigh

from optimizers.base import Diverged, Stalled
from optimizers.lbfgs import LBFGS, LBFGSState
from optimizers.parts.sketch import Sampler
from problems import LogisticProblem, Point
from problems.arrays import Floats
from problems.block import Sample
from problems.matrices.gram import gram
from problems.matrices.panels import suits_blas
from problems.matrices.statistics import column_sizes
from problems.optimality.duality_gap import gap_forecast
from problems.validation import memory_shortfall, require_choice

_ROWS_PER_FEATURE = 6
_ROUGH_GAP = 1e-9  # of F(0). Below it, float32's errors would show
_NEARLY_DONE = 3e3  # times the gap to be proved
_LEAST_VARIANCE = 1e-13  # of what it is the rounding of


class Preconditioner:
    """The inverse of a Hessian in which the outputs are independent, and share the features' covariance.

    Output k's block is hₖ·covariance + l2 for features centred at meansₖ, and hₖ for its intercept.
    """

    def __init__(self, problem: LogisticProblem, whiten: bool, point: Point, is_weighted: bool) -> None:
        """`is_weighted`: whether the rows count by their curvatures at the point, which takes a pass."""
        self.problem, self.axes, block = problem, None, problem.block
        weights, sizes, means = block.weights, problem.column_sizes, problem.column_means
        if is_weighted:
            weights = weights * np.einsum("ik->i", np.abs(block.own_curvatures(block.curvatures(point))))
            weights /= weights.sum()
            _, sizes, means = column_sizes(block.matrix, weights)
            problem.passes += 1 / problem.n_outputs
        self.means = means[:, None] * problem.fit_intercept
        self.variances = np.maximum(sizes**2 - self.means[:, 0] ** 2, _LEAST_VARIANCE * sizes**2)[:, None]
        if whiten:
            covariance = self._covariance(
                weights, Sampler(problem).sample(point, _ROWS_PER_FEATURE * len(means) + 500)
            )
            if np.isfinite(covariance).all():
                variances, self.axes = eigh(covariance, driver="evd", check_finite=False)
                self.variances = np.maximum(variances, _LEAST_VARIANCE * variances[-1])[:, None]

    def _covariance(self, weights: Floats, sample: Sample) -> Floats:
        problem, means = self.problem, self.means[:, 0]
        standardisation = problem.standardisation._replace(has_intercept=False)
        if not problem.is_sparse:
            standardisation = standardisation._replace(centre=means.copy())
        factors = np.sqrt(weights[sample.picks] * sample.multipliers)[:, None]
        sums = gram(problem.block.matrix, sample.picks, factors, standardisation, dtype=np.float32)
        problem.passes += len(factors) / problem.n_samples * problem.row_length / 4 / problem.n_outputs
        offset = means - standardisation.centre
        return sums / np.outer(standardisation.scale, standardisation.scale) - np.outer(offset, offset)

    def follow(self, point: Point, recentre: bool) -> None:
        """Take the outputs' curvatures from the point; and, for a pass, the features' means under them."""
        problem, block = self.problem, self.problem.block
        own = block.own_curvatures(block.curvatures(point))
        own = own if problem.is_convex else np.abs(own)
        h = np.maximum(block.weights @ own, 1e-300)
        if recentre and problem.fit_intercept:
            self.means = block.weighted_sums(own) / h
            problem.passes += 0.5
        self.inverses = 1 / np.maximum(self.variances * h + problem.penalty.l2, 1e-300)
        self.inverses *= self.variances > 0
        self.intercept_inverses = 1 / h

    def whitened(self, gradient: Floats) -> tuple[Floats, Floats]:
        """A gradient's entries for the features and for the intercepts, in the coordinates of the blocks."""
        table = gradient.reshape(-1, self.problem.n_outputs)
        features, intercepts = table[: len(self.means)], table[-1] * self.problem.fit_intercept
        features = features - self.means * intercepts
        return features if self.axes is None else self.axes.T @ features, intercepts

    def form(self, gradient: Floats) -> float:
        """gradientᵀ·H⁻¹·gradient."""
        features, intercepts = self.whitened(gradient)
        return float(np.vdot(features * self.inverses, features) + intercepts**2 @ self.intercept_inverses)

    def solve(self, gradient: Floats) -> Floats:
        """H⁻¹·gradient."""
        problem, (features, intercepts) = self.problem, self.whitened(gradient)
        step = np.empty((problem.n_columns + problem.fit_intercept, problem.n_outputs))
        features *= self.inverses
        features = step[: len(features)] = features if self.axes is None else self.axes @ features
        if problem.fit_intercept:
            step[-1] = intercepts * self.intercept_inverses - np.einsum("jk,jk->k", self.means, features)
        if problem.family.ignores_shifts:
            step -= (step @ np.full(problem.n_outputs, 1 / problem.n_outputs))[:, None]
        return step.reshape(-1)


class ScaledLBFGSState(LBFGSState):
    """H₀, and the problem on which it steps, which may be one in float32."""

    preconditioner: Preconditioner
    problem: LogisticProblem


class ScaledLBFGS(LBFGS):
    """L-BFGS whose H₀ centres the features for each output, under its curvatures, and scales them.

    A step costs no more than a pass. With many classes on dense rows that is two matrix products, which
    use every thread, and are in float32 until the gap is small.

    Settings:
        whiten: H₀ also takes out the features' correlations, as a sample of the rows shows them.
        memory, c2: as in `LBFGS`.
    """

    whiten: bool = False

    name = "scaled_lbfgs"
    state_type = ScaledLBFGSState
    shown_in_label = ("whiten",)
    needs_rows = adapts_to_layout = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("whiten", self.whiten, (True, False))

    def unsupported(self, problem: LogisticProblem) -> str | None:
        what, size = f"the covariance of {problem.n_columns:,} features", 4 * 8 * problem.n_columns**2
        return super().unsupported(problem) or (memory_shortfall(what, size) if self.whiten else None)

    def init(self, problem: LogisticProblem, state: ScaledLBFGSState) -> None:
        is_rough = problem.penalty.l2 and suits_blas(problem.block.matrix, problem.n_outputs, np.float32)
        state.problem = problem.in_float32() if is_rough else problem
        with problem.paying_for(state.problem):
            super().init(state.problem, state)
        state.preconditioner = Preconditioner(problem, self.whiten, state.point, is_weighted=False)

    def advance(self, problem: LogisticProblem, state: ScaledLBFGSState, point: Point) -> Point:
        count = state.iteration
        if count & (count - 1) == 0:  # at powers of two
            if (
                count >= (32 if self.whiten else 8)
                and gap_forecast(problem, point) > _NEARLY_DONE * state.wanted_gap
            ):
                state.preconditioner = Preconditioner(problem, self.whiten, point, is_weighted=True)
            state.preconditioner.follow(
                point, recentre=count >= 1 and (problem.n_outputs > 1 or (self.whiten and count >= 4))
            )
        if state.problem is problem:
            return super().advance(problem, state, point)
        if gap_forecast(problem, point) > _ROUGH_GAP * problem.value_at_zero:
            try:
                with problem.paying_for(state.problem):
                    new = super().advance(state.problem, state, point)
                if new.value < point.value + 1e-9:
                    return new
            except (Stalled, Diverged):
                pass
        state.problem, state.lowest = problem, np.inf
        return super().advance(problem, state, problem.evaluate(point.w))

    def first_guess(self, state: ScaledLBFGSState, q: Floats) -> Floats:
        step = state.preconditioner.solve(q)
        if state.pairs:
            _, y, rho = state.pairs[-1]
            step /= rho * state.preconditioner.form(y)
        return step
