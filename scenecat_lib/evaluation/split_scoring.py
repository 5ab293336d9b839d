"""Score one classification problem on every split: select on training images, then test."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
import sklearn
from sklearn.decomposition import KernelPCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.cache import cached
from scenecat_lib.classifiers.all_in_one import AllInOne
from scenecat_lib.classifiers.multiclass import (
    COUPLINGS,
    DDAG,
    DivideBy2,
    MaxWins,
    OneAgainstAll,
    PairwiseCoupling,
)
from scenecat_lib.classifiers.svm import svmlight_c
from scenecat_lib.evaluation.group_splits import Split, shot_folds
from scenecat_lib.evaluation.metrics import accuracy, f_measure, kappa, recall
from scenecat_lib.evaluation.split_kernels import Feature, KernelBuilder, KernelOptions

_MAX_PARALLEL_IMAGE_COUNT = 4000  # each thread has its own kernel matrices
_STRATEGIES = {
    "voting": MaxWins,
    "one-vs-rest": OneAgainstAll,
    "Weston-Watkins": AllInOne,
    "DivideBy2": DivideBy2,
}


class Method(NamedTuple):
    """Everything but the data that determines a score.

    Attributes:
        kernel: How the features become a kernel.
        costs: Values of C, or ``"svmlight"``, to select from. The first wins a tie.
        cost_factor: Factor on the selected C.
        strategies: The classifiers to train: ``"DDAG"``, a key of `COUPLINGS`, ``"voting"``,
            ``"DivideBy2"``, ``"one-vs-rest"``, ``"balanced one-vs-rest"``, ``"Weston-Watkins"`` or
            ``"Crammer-Singer"``. With two classes, ``"voting"`` is one binary SVM.
    """

    kernel: KernelOptions
    costs: tuple[float | str, ...]
    cost_factor: float = 1.0
    strategies: tuple[str, ...] = ("voting",)


@cached
def score_splits(
    features: Sequence[Feature],
    labels: np.ndarray,
    splits: Sequence[Split],
    method: Method,
    group_ids: np.ndarray | None = None,
) -> pd.DataFrame:
    """Train and test each strategy on each split.

    Args:
        features: The features to join, with one row per image.
        labels: Class index of each image, counted from 0.
        splits: Pairs of training and test indices.
        method: The kernel, the values of C and the strategies.
        group_ids: Group ID of each image, so that the validation images share no group with the
            other training images. If None, the images are independent.

    Returns:
        One row per split and strategy, with the accuracy in percent, mean F, kappa, each class's
        recall, the predictions, the training time, the number of support vectors and the sizes of
        the split.
    """
    builder = KernelBuilder(features, method.kernel)
    tasks = (
        joblib.delayed(_score_split)(builder, labels, method, group_ids, *split) for split in splits
    )
    job_count = min(4, joblib.cpu_count()) if len(labels) <= _MAX_PARALLEL_IMAGE_COUNT else 1
    with limit_blas_threads():
        results = joblib.Parallel(n_jobs=job_count, prefer="threads")(tasks)
    return pd.DataFrame([row | {"split": j} for j, rows in enumerate(results) for row in rows])


class _Trainer:
    """Trains strategies on one kernel matrix. The pairwise ones share their binary SVMs."""

    def __init__(self, K: np.ndarray, labels: np.ndarray, train: np.ndarray) -> None:
        self.K, self.labels, self.train = K, labels, train
        self._fitted: dict[tuple[str, float | str], tuple[Any, float]] = {}

    @functools.cached_property
    def _train_kernel(self) -> np.ndarray:
        return self.K[self.train].astype(float, copy=False)

    def fit(self, strategy: str, C: float | str) -> tuple[Any, float]:
        """Return the fitted classifier, and the processor seconds that training took."""
        if strategy == "DDAG" or strategy in COUPLINGS:
            voting, seconds = self.fit("voting", C)
            if strategy == "DDAG":
                return DDAG.from_fitted(voting), seconds
            return PairwiseCoupling.from_fitted(voting, coupling=strategy), seconds
        if (strategy, C) not in self._fitted:
            train_kernel, start = self._train_kernel, time.thread_time()
            model = _build_classifier(strategy, C, train_kernel)
            model.fit(train_kernel, self.labels[self.train])
            self._fitted[strategy, C] = model, time.thread_time() - start
        return self._fitted[strategy, C]

    def predict(self, strategy: str, C: float | str, indices: np.ndarray) -> np.ndarray:
        """Return the predicted class of each of the images `indices`."""
        return self.fit(strategy, C)[0].predict(self.K[indices])


def _build_classifier(strategy: str, C: float | str, train_kernel: np.ndarray) -> Any:
    if strategy in _STRATEGIES:
        return _STRATEGIES[strategy](C=C, kernel="precomputed")
    cost = svmlight_c(train_kernel) if C == "svmlight" else C
    if strategy == "balanced one-vs-rest":
        return OneVsRestClassifier(SVC(C=cost, kernel="precomputed", class_weight="balanced"))
    if strategy == "Crammer-Singer":
        # liblinear takes feature vectors, and kernel PCA recovers them up to a rigid motion.
        # Components that are only float32 rounding are dropped. `tol` is liblinear's own default.
        denoiser = VarianceThreshold(1e-7 * train_kernel.diagonal().mean())
        svm = LinearSVC(C=cost, multi_class="crammer_singer", tol=0.1, random_state=0)
        return make_pipeline(KernelPCA(kernel="precomputed"), denoiser, svm)
    raise ValueError(f"strategy {strategy!r} is not defined")


@sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
def _score_split(
    builder: KernelBuilder,
    labels: np.ndarray,
    method: Method,
    group_ids: np.ndarray | None,
    train: np.ndarray,
    test: np.ndarray,
) -> list[dict[str, Any]]:
    kernels = dict(enumerate(builder.compute(train)))
    train_groups = None if group_ids is None else group_ids[train]
    inner, validation = _split_for_validation(labels[train], train_groups)

    @functools.lru_cache(maxsize=1)  # each has its own copies of a kernel matrix
    def get_validator(kernel_index: int) -> _Trainer:
        return _Trainer(kernels[kernel_index].take(inner, axis=1), labels, train[inner])

    def validate(kernel_index: int, strategy: str, C: float | str) -> float:
        predictions = get_validator(kernel_index).predict(strategy, C, train[validation])
        return float(np.mean(predictions == labels[train[validation]]))

    best = _select_best(list(kernels), lambda i: validate(i, "voting", method.costs[0]))
    trainer, class_count = _Trainer(kernels[best], labels, train), labels.max() + 1
    kernels, rows = {best: kernels[best]}, []  # frees the others
    for strategy in method.strategies:
        C = _select_best(method.costs, functools.partial(validate, best, strategy))
        if method.cost_factor != 1:
            C = method.cost_factor * (svmlight_c(trainer.K[train]) if C == "svmlight" else C)
        model, seconds = trainer.fit(strategy, C)
        predictions = trainer.predict(strategy, C, test)
        counts = np.zeros((class_count, class_count))
        np.add.at(counts, (labels[test], predictions), 1)
        row = {
            "strategy": strategy,
            "accuracy": 100 * float(accuracy(counts)),
            "F": float(f_measure(counts).mean()),
            "kappa": float(kappa(counts)),
            "recalls": recall(counts),
            "predictions": predictions.astype(np.min_scalar_type(class_count)),
            "seconds": seconds,
            "support vectors": getattr(model, "n_support_vectors_", np.nan),
            "trained": len(train),
            "tested": len(test),
        }
        if class_count > 2 and strategy in ("voting", *COUPLINGS):
            votes = trainer.fit("voting", C)[0].decision_function(trainer.K[test])
            has_winner = votes.max(axis=1) >= class_count - 1
            row["without winner"] = np.sum(~has_winner)
            row["overruled"] = np.sum(has_winner & (predictions != votes.argmax(axis=1)))
        rows.append(row)
    return rows


def _split_for_validation(labels: np.ndarray, group_ids: np.ndarray | None) -> Split:
    """Divide training images into two thirds on which to fit, and a third on which to validate."""
    if group_ids is not None:
        folds = shot_folds(labels, group_ids, n_splits=3)
        return max(folds, key=lambda fold: len(np.unique(labels[fold[0]])))
    shuffled = np.random.default_rng(0).permutation(len(labels))
    validation = shuffled[np.argsort(labels[shuffled], kind="stable")][::3]
    return np.setdiff1d(shuffled, validation), validation


def _select_best(options: Sequence[Any], score: Callable[[Any], float]) -> Any:
    return options[0] if len(options) == 1 else max(options, key=score)
