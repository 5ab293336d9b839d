"""The five normalizations of Table 5.1 in Demirkesen (2008)."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from scenecat_lib.classifiers._inputs import validate_features


class Scaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Base class of the scalers x' = (x − center) / scale, estimated from the training samples.

    Explained in ``4_experiments/2_combining``.

    Args:
        per: Which values share a center and a scale: each column (``"dimension"``), the entire
            matrix (``"feature"``), or each of several concatenated features, given their widths, as
            in ``(64, 512)``.

    Attributes:
        center_: Center of each column, shape (n_features,).
        scale_: Scale of each column, shape (n_features,). It is 1 where the training values are
            constant, so the output stays finite.
    """

    def __init__(self, per: str | Sequence[int] = "dimension") -> None:
        self.per = per

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Estimate the centers and scales.

        Args:
            X: Feature matrix, shape (n_samples, n_features).
            y: Ignored.

        Returns:
            The fitted scaler.
        """
        rows = validate_features(self, X, dtype=np.float64)
        column_count = rows.shape[1]
        if isinstance(self.per, str) and self.per == "dimension":
            center, scale = self._compute_statistics(rows)
        else:
            widths = np.array([column_count] if str(self.per) == "feature" else self.per, ndmin=1)
            if widths.dtype.kind not in "iu" or widths.sum() != column_count or widths.min() < 1:
                raise ValueError(
                    f'per must be "dimension", "feature" or widths that sum to {column_count}; '
                    f"got {self.per!r}."
                )
            features = np.split(rows, np.cumsum(widths)[:-1], axis=1)
            pooled = np.hstack([self._compute_statistics(part.reshape(-1, 1)) for part in features])
            center, scale = np.repeat(pooled, widths, axis=1)
        # The scale of a constant column is rounding error, which must not be amplified.
        self.center_, self.scale_ = center, np.where(scale > 1e-12 * np.abs(center), scale, 1.0)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Scale the features.

        Args:
            X: Feature matrix, shape (n_samples, n_features).

        Returns:
            Array with the shape of `X`.
        """
        check_is_fitted(self)
        rows = validate_features(self, X, dtype=np.float64, reset=False)
        scaled = rows - self.center_
        scaled /= self.scale_
        return self._apply_nonlinearity(scaled)

    def _compute_statistics(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the center and the scale of each column."""
        raise NotImplementedError

    def _apply_nonlinearity(self, X: np.ndarray) -> np.ndarray:
        """Transform the scaled values, in place."""
        return X


class MinMaxScaler(Scaler):
    """(x − min) / (max − min). For `per`, see `Scaler`.

    Explained in ``4_experiments/2_combining``.

    Examples:
        >>> MinMaxScaler().fit_transform([[1], [2], [5]]).ravel()
        array([0.  , 0.25, 1.  ])
    """

    def _compute_statistics(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return X.min(axis=0), np.ptp(X, axis=0)


class DecimalScaler(Scaler):
    """x / 10ⁿ, for the smallest integer n that gives every value a magnitude of at most 1.

    n can be negative. For `per`, see `Scaler`.

    Explained in ``4_experiments/2_combining``.

    Examples:
        >>> DecimalScaler().fit_transform([[1], [-20], [500]]).ravel()
        array([ 0.001, -0.02 ,  0.5  ])
    """

    def _compute_statistics(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        max_magnitude = np.abs(X).max(axis=0)
        return np.zeros_like(max_magnitude), 10 ** np.ceil(
            np.log10(np.where(max_magnitude, max_magnitude, 1))
        )


class ZScoreScaler(Scaler):
    """(x − mean) / standard deviation. For `per`, see `Scaler`.

    Explained in ``4_experiments/2_combining``.

    Examples:
        >>> ZScoreScaler().fit_transform([[1], [5]]).ravel()
        array([-1.,  1.])
    """

    def _compute_statistics(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return X.mean(axis=0), X.std(axis=0)


class MedianScaler(Scaler):
    """(x − median) / MAD, where MAD is the median absolute deviation. For `per`, see `Scaler`.

    Explained in ``4_experiments/2_combining``.

    Examples:
        >>> MedianScaler().fit_transform([[1], [2], [3], [4], [100]]).ravel()
        array([-2., -1.,  0.,  1., 97.])
    """

    def _compute_statistics(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        median = np.median(X, axis=0)
        return median, np.median(np.abs(X - median), axis=0)


class TanhScaler(ZScoreScaler):
    """(tanh(0.01 z) + 1) / 2, where z is the z-score. For `per`, see `Scaler`.

    Explained in ``4_experiments/2_combining``.

    Examples:
        >>> TanhScaler().fit_transform([[1], [5]]).ravel().round(3)
        array([0.495, 0.505])
    """

    def _apply_nonlinearity(self, X: np.ndarray) -> np.ndarray:
        X *= 0.01
        np.tanh(X, out=X)
        X += 1
        X /= 2
        return X


SCALERS: dict[str, type[Scaler]] = {
    "min-max": MinMaxScaler,
    "decimal": DecimalScaler,
    "z-score": ZScoreScaler,
    "median": MedianScaler,
    "tanh": TanhScaler,
}
