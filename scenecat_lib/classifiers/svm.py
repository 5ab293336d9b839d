"""Binary SVMs f(x) = Σ cᵢ k(x, xᵢ) + b on a shared kernel matrix, trained by libsvm."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, Self

import numpy as np
import sklearn  # loads a submodule on first use, so predicting does not import the solvers
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from scenecat_lib.classifiers._inputs import validate_features
from scenecat_lib.classifiers.kernels import KernelMatrix


def svmlight_c(K: np.ndarray) -> float:
    """Compute SVM-light's default C, 1 / (mean ‖x‖)².

    Explained in ``1_classifiers/5_svm``.

    Args:
        K: Training kernel matrix, shape (n_samples, n_samples). Its diagonal is ‖x‖².

    Returns:
        The value of C, or 1 if every norm is 0.

    Examples:
        >>> X = np.array([[3.0, 4.0], [0.0, 3.0]])
        >>> svmlight_c(X @ X.T)
        0.0625
    """
    return float(1 / (np.sqrt(np.abs(K.diagonal()), dtype=np.float64).mean() ** 2 or 1))


def encode_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Encode class labels as integers.

    Args:
        y: Labels of at least two classes, shape (n_samples,).

    Returns:
        The sorted classes, and the index of each label among them.
    """
    check_classification_targets(y)
    classes, class_indices = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y must contain at least 2 classes; got one class: {classes[0]}")
    return classes, class_indices


class KernelMachines(ClassifierMixin, BaseEstimator):
    """Base class of the classifiers that train several binary SVMs on one kernel matrix.

    Explained in ``1_classifiers/6_many_classes``.

    Args:
        C: Penalty per unit of slack, positive. ``"svmlight"`` gives each binary SVM the
            `svmlight_c` of its own training samples, as separate runs of SVM-light would.
        kernel: Name of the kernel; see `KernelMatrix`.
        gamma: Kernel coefficient γ, positive, or ``"scale"``.
        degree: Degree of the polynomial kernel.
        coef0: Constant term of the polynomial kernel.

    Attributes:
        dual_coef_: Coefficients cᵢ = yᵢαᵢ, shape (n_svms, n_training_samples).
        intercept_: Biases b, shape (n_svms,).
        support_: Indices of the samples that are a support vector of any SVM.
        n_support_vectors_: Length of ``support_``.
        support_per_machine_: Number of support vectors of each SVM, shape (n_svms,).
    """

    def __init__(
        self,
        C: float | str = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    def machine_outputs(self, X: ArrayLike) -> np.ndarray:
        """Compute the decision value f(x) of every binary SVM.

        Args:
            X: Feature matrix, shape (n_samples, n_features), or with ``kernel="precomputed"`` the
                kernel matrix, shape (n_samples, n_training_samples).

        Returns:
            Array of shape (n_samples, n_svms).
        """
        check_is_fitted(self, "dual_coef_")
        K = self.kernel_.transform(validate_features(self, X, reset=False))
        return K @ self.dual_coef_.T + self.intercept_

    def _fit_kernel(self, X: np.ndarray) -> np.ndarray:
        if self.C != "svmlight" and not (isinstance(self.C, Real) and 0 < float(self.C) < np.inf):
            raise ValueError(f'C must be "svmlight" or a positive number; got {self.C!r}.')
        self.kernel_ = KernelMatrix(self.kernel, self.gamma, self.degree, self.coef0)
        with sklearn.config_context(assume_finite=True):  # `fit` has validated X
            return self.kernel_.fit_transform(X)

    def _resolve_c(self, K: np.ndarray) -> float:
        return svmlight_c(K) if self.C == "svmlight" else float(self.C)

    def _fit_libsvm(self, K: np.ndarray, labels: np.ndarray) -> "sklearn.svm.SVC":
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            svm = sklearn.svm.SVC(C=self._resolve_c(K), kernel="precomputed", random_state=0)
            return svm.fit(K, labels)

    def _fit_binary_svm(self, K: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the coefficients and the bias of one SVM. Samples with sign 0 are excluded."""
        indices = np.flatnonzero(signs)
        if len(indices) < len(K):
            K = K[np.ix_(indices, indices)]
        svm = self._fit_libsvm(K, signs[indices])
        coefficients = np.zeros(len(signs))
        coefficients[indices[svm.support_]] = svm.dual_coef_[0]
        return coefficients, svm.intercept_[0]

    def _store_svms(self, svms: Iterable[tuple[np.ndarray, float]]) -> None:
        self.dual_coef_, self.intercept_ = (np.array(part) for part in zip(*svms))
        self.support_ = np.flatnonzero(self.dual_coef_.any(axis=0))
        self.n_support_vectors_ = len(self.support_)
        self.support_per_machine_ = np.count_nonzero(self.dual_coef_, axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = KernelMatrix(self.kernel).__sklearn_tags__().input_tags
        return tags


class Strategy(KernelMachines):
    """Base class of the multi-class strategies: which SVMs to train, and how to combine them."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the binary SVMs.

        Args:
            X: Feature matrix, shape (n_samples, n_features), or with ``kernel="precomputed"`` the
                kernel matrix, shape (n_samples, n_training_samples).
            y: Class labels, shape (n_samples,).

        Returns:
            The fitted classifier.
        """
        rows, labels = validate_features(self, X, y, dtype=[np.float64, np.float32])
        self.classes_, class_indices = encode_classes(labels)
        self._store_svms(self._fit_svms(self._fit_kernel(rows), class_indices))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute a score for each class; the predicted class has the highest.

        Args:
            X: Feature matrix, shape (n_samples, n_features), or with ``kernel="precomputed"`` the
                kernel matrix, shape (n_samples, n_training_samples).

        Returns:
            Array of shape (n_samples, n_classes). With two classes the shape is (n_samples,), and
            the value is positive for the second class, as in scikit-learn.
        """
        outputs = self.machine_outputs(X)
        return -outputs[:, 0] if len(self.classes_) == 2 else self._compute_class_scores(outputs)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class of each sample.

        Args:
            X: Feature matrix, shape (n_samples, n_features), or with ``kernel="precomputed"`` the
                kernel matrix, shape (n_samples, n_training_samples).

        Returns:
            Class labels, shape (n_samples,).
        """
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0) * 1]

    def _fit_svms(
        self, K: np.ndarray, class_indices: np.ndarray
    ) -> Iterable[tuple[np.ndarray, float]]:
        """Return each SVM's coefficients and bias. The first is positive for the first class."""
        raise NotImplementedError

    def _compute_class_scores(self, outputs: np.ndarray) -> Any:
        return outputs


def _fit_platt_sigmoid(outputs: np.ndarray, is_positive: np.ndarray) -> tuple[float, float]:
    """Return the slope and offset of the sigmoid that maps `outputs` to probabilities."""
    # Smoothed targets keep a few well-separated samples from giving probabilities of 0 and 1.
    positive_count = is_positive.sum()
    target = np.where(
        is_positive,
        (positive_count + 1) / (positive_count + 2),
        1 / (len(is_positive) - positive_count + 2),
    )
    mean, std = outputs.mean(), outputs.std() or 1
    model = sklearn.linear_model.LogisticRegression(C=1e6, tol=1e-8).fit(
        np.tile((outputs - mean) / std, 2)[:, None],
        np.repeat([1, 0], len(outputs)),
        sample_weight=np.concatenate([target, 1 - target]),
    )
    slope = max(model.coef_[0, 0], 1e-3) / std  # never reverse the SVM's ranking
    return slope, model.intercept_[0] - slope * mean


class MultiLabelSVM(KernelMachines):
    """One binary SVM per class, for images that can contain several classes.

    For the attributes, see `KernelMachines`.

    Explained in ``5_color_pairwise_bow/3_voc2007``.

    Args:
        C: Penalty per unit of slack, positive, or ``"svmlight"``; see `KernelMachines`.
        kernel: Name of the kernel; see `KernelMatrix`.
        gamma: Kernel coefficient γ, positive, or ``"scale"``.
        degree: Degree of the polynomial kernel.
        coef0: Constant term of the polynomial kernel.
        probability: Whether to fit a sigmoid (Platt scaling) to decision values from three-fold
            cross-validation. This about doubles the training time, and changes no ranking.

    Examples:
        >>> labels = [[1, -1], [1, 1], [-1, 1], [0, 1]]
        >>> MultiLabelSVM(C=10).fit([[0], [1], [2], [3]], labels).predict([[1.1]])
        array([[1, 1]])
    """

    def __init__(
        self,
        C: float | str = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        probability: bool = True,
    ) -> None:
        super().__init__(C, kernel, gamma, degree, coef0)
        self.probability = probability

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train one SVM per column of `y`.

        Args:
            X: Feature matrix, shape (n_samples, n_features), or with ``kernel="precomputed"`` the
                kernel matrix, shape (n_samples, n_training_samples).
            y: Label matrix, shape (n_samples, n_classes): 1 for present, −1 for absent, and 0 for
                "difficult", which excludes the sample from that class.

        Returns:
            The fitted classifier.
        """
        rows, labels = validate_features(
            self, X, y, dtype=[np.float64, np.float32], multi_output=True
        )
        if labels.ndim != 2 or not np.isin(labels, [1, 0, -1]).all():
            raise ValueError("y must be a matrix of 1, 0 and -1, with one column per class")
        for sign in (1, -1):
            if columns := np.flatnonzero(~(labels == sign).any(axis=0)).tolist():
                raise ValueError(
                    "each column of y must contain 1 (present) and -1 (absent; 0 means "
                    f"excluded), but there is no {sign} in columns {columns}"
                )
        self.classes_ = np.arange(labels.shape[1])
        K = self._fit_kernel(rows)
        # Each thread holds a float64 copy of the kernel, so there are at most two.
        parallel = Parallel(n_jobs=2, require="sharedmem")
        self._store_svms(parallel(delayed(self._fit_binary_svm)(K, signs) for signs in labels.T))
        if self.probability:
            self.sigmoids_ = np.array(
                parallel(delayed(self._fit_calibration)(K, s) for s in labels.T)
            )
        return self

    def _fit_calibration(self, K: np.ndarray, signs: np.ndarray) -> tuple[float, float]:
        # Round-robin assignment of the sorted samples stratifies the folds by sign.
        fold_indices = np.argsort(np.argsort(signs, kind="stable")) % 3
        outputs = np.zeros(len(K))
        can_hold_out = min((signs == 1).sum(), (signs == -1).sum()) > 1
        for is_held_out in (fold_indices == index for index in range(3)):
            coefficients, bias = self._fit_binary_svm(
                K, np.where(is_held_out & can_hold_out, 0, signs)
            )
            support = np.flatnonzero(coefficients)
            outputs[is_held_out] = K[np.ix_(is_held_out, support)] @ coefficients[support] + bias
        return _fit_platt_sigmoid(outputs[signs != 0], signs[signs != 0] > 0)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute the decision value f(x) of each class; it is positive for a present class.

        Args:
            X: Feature matrix, shape (n_samples, n_features), or with ``kernel="precomputed"`` the
                kernel matrix, shape (n_samples, n_training_samples).

        Returns:
            Array of shape (n_samples, n_classes).
        """
        return self.machine_outputs(X)

    @available_if(lambda self: self.probability)
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute the posterior probability that each class is present.

        Args:
            X: Feature matrix, shape (n_samples, n_features), or with ``kernel="precomputed"`` the
                kernel matrix, shape (n_samples, n_training_samples).

        Returns:
            Array of shape (n_samples, n_classes). A row need not sum to 1.
        """
        return expit(self.machine_outputs(X) * self.sigmoids_[:, 0] + self.sigmoids_[:, 1])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict which classes are present.

        Args:
            X: Feature matrix, shape (n_samples, n_features), or with ``kernel="precomputed"`` the
                kernel matrix, shape (n_samples, n_training_samples).

        Returns:
            Array of shape (n_samples, n_classes): 1 for present, −1 for absent.
        """
        return np.where(self.machine_outputs(X) > 0, 1, -1)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Compute the accuracy over the nonzero labels.

        Args:
            X: Feature matrix, shape (n_samples, n_features), or with ``kernel="precomputed"`` the
                kernel matrix, shape (n_samples, n_training_samples).
            y: Label matrix, shape (n_samples, n_classes): 1 for present, −1 for absent, and 0 for
                "difficult", which excludes the sample from that class.

        Returns:
            The fraction that is predicted correctly.
        """
        labels = np.asarray(y)
        return float((self.predict(X) == labels)[labels != 0].mean())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags
