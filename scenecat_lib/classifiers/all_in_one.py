"""The multi-class SVM of Weston and Watkins, solved by coordinate ascent on its dual.

The dual has a variable 0 ≤ a[i, m] ≤ C for each sample i and each incorrect class m. Class m has
the coefficients β[i, m] = −a[i, m], and β[i, yᵢ] = Σₘ a[i, m]. The solver maximizes 2 Σ a − ½ Σₘ
βₘᵀ K βₘ, one sample at a time. Unregularized biases add the constraints Σᵢ β[i, m] = 0, which
couple the samples. An augmented Lagrangian enforces them: a penalty on the imbalance Σᵢ β[i, m],
plus Lagrange multipliers, which are the biases.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from scenecat_lib.classifiers.svm import Strategy
from scenecat_lib.jit import jit
from scenecat_lib.validation import check_integer

_MAX_SHRINKING_ITERATIONS = 500


@jit(error_model="numpy")
def _solve_sample_subproblem(targets: np.ndarray, C: float) -> float:
    """Solve Σ clip(targets − t, 0, C) = t for t, the exact optimum for one sample."""
    low, high, t = 0.0, C * len(targets), 0.0
    for _ in range(60):  # Newton's method on a piecewise linear function, safeguarded by bisection
        excess, slope = -t, 1
        for value in targets:
            excess += min(max(value - t, 0.0), C)
            slope += 0 < value - t < C
        if abs(excess) <= 1e-12 * t:
            break
        low, high = (t, high) if excess > 0 else (low, t)
        t += excess / slope
        if not low < t < high:
            t = (low + high) / 2
    return t


@jit(error_model="numpy")
def _run_coordinate_sweeps(
    K: np.ndarray,
    y: np.ndarray,
    beta: np.ndarray,
    f: np.ndarray,
    imbalance: np.ndarray,
    bias: np.ndarray,
    C: float,
    rho: float,
    permutations: np.ndarray,
) -> None:
    """Update `beta`, f = β K, `imbalance` and `bias` in place, one sample at a time."""
    M, n = beta.shape
    targets = np.empty(M)
    for order in permutations:
        for i in order:
            true_output = f[y[i], i] + bias[y[i]] + rho * imbalance[y[i]]
            curvature = K[i, i] + rho
            for m in range(M):
                violation = 2 - true_output + f[m, i] + bias[m] + rho * imbalance[m]
                targets[m] = beta[y[i], i] - beta[m, i] + violation / curvature
            targets[y[i]] = 0
            t, total = _solve_sample_subproblem(targets, C), 0.0
            for m in range(M):
                targets[m] = -min(max(targets[m] - t, 0.0), C)
                total -= targets[m]
            targets[y[i]] = total
            for m in range(M):
                step = targets[m] - beta[m, i]
                if step != 0:
                    beta[m, i] = targets[m]
                    imbalance[m] += step
                    for j in range(n):
                        f[m, j] += step * K[i, j]
        for m in range(M):
            bias[m] += rho * imbalance[m]


def _draw_permutations(rng: np.random.Generator, sweep_count: int, n: int) -> np.ndarray:
    """Draw a sample order for each sweep; a fixed order converges far more slowly."""
    return rng.permuted(np.tile(np.arange(n), (sweep_count, 1)), axis=1)


def _evaluate_primal(
    beta: np.ndarray, f: np.ndarray, bias: np.ndarray, y: np.ndarray, C: float
) -> tuple[float, np.ndarray]:
    """Return the objective of eq. 2.31, and 2 minus each margin."""
    outputs, true_indices = f + bias[:, None], (y, np.arange(len(y)))
    violation = 2 - outputs[true_indices] + outputs
    violation[true_indices] = 0
    return float((beta * f).sum() / 2 + C * violation.clip(0).sum()), violation


def _remove_imbalance(beta: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Remove the residual imbalance, whose effect grows with the norm of the samples."""
    is_true_class = np.arange(len(beta))[:, None] == y
    a = np.where(is_true_class, 0, -beta)
    adjacency = a @ is_true_class.T + is_true_class @ a.T
    u = np.linalg.lstsq(np.diag(adjacency.sum(axis=1)) - adjacency, -beta.sum(axis=1), rcond=1e-12)[
        0
    ]
    a *= 1 + u[y] - u[:, None]  # multiplicative, so zeros stay zero
    return is_true_class * a.sum(axis=0) - a


class AllInOne(Strategy):
    """M decision functions trained jointly, so the true class leads each other by a margin of 2.

    Minimizes ½ Σₘ ‖wₘ‖² + C Σᵢ Σₘ ξᵢₘ with unregularized biases: eq. 2.31 of Demirkesen (2008). For
    further attributes, see `KernelMachines`.

    Explained in ``1_classifiers/6_many_classes``.

    Args:
        C: Penalty per unit of slack, positive, or ``"svmlight"``; see `KernelMachines`.
        kernel: Name of the kernel; see `KernelMatrix`.
        gamma: Kernel coefficient γ, positive, or ``"scale"``.
        degree: Degree of the polynomial kernel.
        coef0: Constant term of the polynomial kernel.
        tol: Relative duality gap at which training stops, positive.
        max_iter: Maximum number of iterations. Reaching it issues a ``ConvergenceWarning``.

    Attributes:
        objective_: Final value of eq. 2.31.
        duality_gap_: Bound on the distance of ``objective_`` from the optimum, as a fraction of it.

    Examples:
        >>> svm = AllInOne(C=100, kernel="linear").fit([[-1], [0], [1]], [0, 1, 2])
        >>> round(svm.objective_, 1), svm.intercept_.round(2)
        (16.0, array([-0.67,  1.33, -0.67]))
    """

    def __init__(
        self,
        C: float | str = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-4,
        max_iter: int = 3000,
    ) -> None:
        super().__init__(C, kernel, gamma, degree, coef0)
        self.tol = tol
        self.max_iter = max_iter

    def _fit_svms(
        self, K: np.ndarray, class_indices: np.ndarray
    ) -> Iterator[tuple[np.ndarray, float]]:
        check_integer("max_iter", self.max_iter, 1)
        if not self.tol > 0:
            raise ValueError(f"tol must be positive; got {self.tol!r}")
        C, M, n = self._resolve_c(K), len(self.classes_), len(K)
        is_incorrect = np.arange(M)[:, None] != class_indices
        # Centering in feature space changes only the biases, and speeds up convergence.
        mean = K.mean(axis=0, dtype=np.float64)
        K = np.subtract(K, mean, order="C")
        K -= (mean - mean.mean())[:, None]
        rho = max(0.03 * K.diagonal().mean(), 0.02 / C)  # any ρ > 0 has the same optimum

        beta, f, bias = np.zeros((M, n)), np.zeros((M, n)), np.zeros(M)
        rng = np.random.default_rng(0)
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            imbalance = beta.sum(axis=1)
            objective, violation = _evaluate_primal(beta, f, bias, class_indices, C)
            dual = -2 * beta[is_incorrect].sum() - (beta * f).sum() / 2 - bias @ imbalance
            lower_bound = dual - np.abs(imbalance).sum()  # allows for unconverged biases
            if objective - lower_bound < self.tol * objective or self.n_iter_ == self.max_iter:
                final_beta = _remove_imbalance(beta, class_indices)
                self.objective_ = _evaluate_primal(
                    final_beta, final_beta @ K, bias, class_indices, C
                )[0]
                self.duality_gap_ = float(1 - lower_bound / self.objective_)
                if self.duality_gap_ < self.tol or self.n_iter_ == self.max_iter:
                    break
            # Shrinking: most variables soon reach 0 or C, so sweep only the other samples.
            is_at_bound = (
                (beta == 0) & (violation <= 0) | (beta == -C) & (violation >= 0) | ~is_incorrect
            )
            active = np.flatnonzero(~is_at_bound.all(axis=0))
            # With a nearly constant kernel, the active set and the biases can cycle forever.
            is_stalled = self.n_iter_ > _MAX_SHRINKING_ITERATIONS and self.n_iter_ % 100 < 50
            if len(active) == 0 or len(active) > 0.7 * n or is_stalled:
                _run_coordinate_sweeps(
                    K,
                    class_indices,
                    beta,
                    f,
                    imbalance,
                    bias,
                    C,
                    rho,
                    _draw_permutations(rng, 2, n),
                )
                continue
            active_beta, rows = beta.take(active, 1), K[active]
            permutations = _draw_permutations(rng, min(8 * n // len(active), 100), len(active))
            subproblem = rows.take(active, 1), class_indices[active], active_beta, f.take(active, 1)
            _run_coordinate_sweeps(*subproblem, imbalance, bias, C, rho, permutations)
            f += (active_beta - beta[:, active]) @ rows
            beta[:, active] = active_beta
        if self.duality_gap_ >= self.tol:
            warnings.warn(
                f"AllInOne stopped with a duality gap of {self.duality_gap_:.2%}. "
                "Scale the features, lower C, or raise max_iter.",
                ConvergenceWarning,
                stacklevel=3,
            )
        # Undo the centering. Only differences of biases matter, so they are centered.
        bias -= final_beta @ mean
        return zip(final_beta, bias - bias.mean())
