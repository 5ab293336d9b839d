import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from scenecat_lib.classifiers import (
    COUPLINGS,
    DDAG,
    AllInOne,
    DivideBy2,
    KernelMatrix,
    MaxWins,
    MultiLabelSVM,
    OneAgainstAll,
    PairwiseCoupling,
    couple,
)

STRATEGIES = [OneAgainstAll, MaxWins, PairwiseCoupling, DDAG, DivideBy2, AllInOne]
X, y = make_blobs(120, centers=4, cluster_std=3, center_box=(20, 35), random_state=3)


def make_constant_model(strategy, *outputs):
    """Return a three-class model whose SVMs give these decision values for any sample."""
    model = strategy.fit([[0], [1], [2]], [1, 2, 3])
    model.dual_coef_[:], model.intercept_[:] = 0, outputs
    return model


def test_one_against_all_matches_scikit_learn():
    expected = OneVsRestClassifier(SVC(C=3)).fit(X, y).decision_function(X)
    np.testing.assert_allclose(OneAgainstAll(3).fit(X, y).decision_function(X), expected, atol=0.01)


def test_pairwise_svms_match_libsvm():
    actual, reference = MaxWins(3).fit(X, y), SVC(C=3, decision_function_shape="ovo").fit(X, y)
    np.testing.assert_allclose(actual.machine_outputs(X), reference.decision_function(X), atol=0.01)
    assert actual.n_support_vectors_ == pytest.approx(reference.n_support_.sum(), abs=1)
    assert actual.support_per_machine_.sum() > actual.n_support_vectors_


def test_svmlight_c_uses_samples_of_each_pair():
    pair = y < 2
    C = 1 / np.linalg.norm(X[pair], axis=1).mean() ** 2
    expected = -SVC(C=C, kernel="linear").fit(X[pair], y[pair]).decision_function(X)
    actual = DDAG("svmlight", "linear").fit(X, y).machine_outputs(X)[:, 0]
    np.testing.assert_allclose(actual, expected, atol=0.01)


def test_voting_and_coupling_can_disagree():
    assert make_constant_model(MaxWins(), 0.1, 0.1, 0.9).predict([[0]]) == 1
    scores = make_constant_model(PairwiseCoupling(), 0.1, 0.1, 0.9).decision_function([[0]])
    assert scores[0] == pytest.approx([0.36667, 0.46667, 0.16667], abs=1e-5)


@pytest.mark.parametrize("strategy", [MaxWins(), PairwiseCoupling(coupling="step")])
def test_tied_votes_go_to_largest_summed_probability(strategy):
    assert make_constant_model(strategy, 0.2, -0.8, 0.4).predict([[0]]) == 3


def test_coupling_matches_worked_values_and_clips():
    first = [couple([0.25], name)[0] for name in COUPLINGS]
    second = [couple([0.25], name)[1] for name in COUPLINGS]
    assert first == pytest.approx([0, 0.25, 0.047426, 0.25], abs=1e-6)
    assert second == pytest.approx([1, 0.75, 0.952574, 1], abs=1e-6)
    scores = make_constant_model(PairwiseCoupling(), 9, 9, -9).decision_function([[0]])
    assert scores[0] == pytest.approx([2 / 3, 0, 1 / 3], abs=1e-6)


def test_ddag_eliminates_loser_of_first_against_last():
    # 1 beats 2, 3 beats 1 and 2 beats 3: 1 is eliminated first, and then 2 beats 3.
    assert make_constant_model(DDAG(), 1, -1, 1).decision_function([[0]]).tolist() == [[0, 2, 1]]


def test_from_fitted_matches_training():
    shared = PairwiseCoupling.from_fitted(DDAG(5).fit(X, y), coupling="sigmoid")
    trained = PairwiseCoupling(5, coupling="sigmoid").fit(X, y)
    assert np.array_equal(shared.decision_function(X), trained.decision_function(X))
    assert shared.get_params() == trained.get_params()


@pytest.mark.parametrize(("split", "root"), [("kmeans", ["a", "b"]), ("origin", ["a", "d"])])
def test_divide_by_2_groups_classes_by_split_rule(split, root):
    points, names = [[-9], [-6], [6], [9]], ["a", "b", "c", "d"]
    tree = DivideBy2(100, "poly", degree=1, split=split).fit(points, names)
    assert tree.splits_[0][0].tolist() == root and len(tree.splits_) == 3


def test_divide_by_2_prediction_follows_tree():
    tree = DivideBy2().fit(X, y)
    for outputs, predicted in zip(tree.machine_outputs(X), tree.predict(X)):
        remaining = {0, 1, 2, 3}
        for output, (positive, negative) in zip(outputs, tree.splits_):
            if remaining == {*positive, *negative}:
                remaining = set(positive if output > 0 else negative)
        assert remaining == {predicted}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_precomputed_kernel_is_sliced_in_cross_validation(strategy):
    K = KernelMatrix("chi2", gamma=0.5).fit_transform(X)
    direct = cross_val_predict(strategy(5, "chi2", 0.5), X, y, cv=3)
    assert (cross_val_predict(strategy(5, "precomputed"), K, y, cv=3) == direct).mean() > 0.98
    assert (direct == y).mean() > 0.5


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_scores_are_finite_for_identical_samples(strategy):
    model = strategy("svmlight", "linear").fit(np.zeros((7, 2)), [0, 0, 1, 1, 1, 2, 3])
    assert np.isfinite(model.decision_function([[1, 1]])).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MaxWins(C=0), "C must"),
        (MaxWins(kernel="RBF"), "kernel must"),
        (MaxWins(gamma="auto"), "gamma must"),
        (MaxWins(kernel="precomputed"), "square"),
        (MaxWins(kernel="chi2"), "negative"),
        (PairwiseCoupling(coupling="mean"), "coupling must"),
        (DivideBy2(split="half"), "split must"),
    ],
)
def test_fit_names_invalid_parameter(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X - 30, y)


def test_all_in_one_matches_worked_example():
    svm = AllInOne(100, "linear").fit([[-1], [0], [1]], [0, 1, 2])
    assert svm.dual_coef_ @ [-1, 0, 1] == pytest.approx([-4, 0, 4], abs=1e-3)
    assert svm.intercept_ == pytest.approx([-2 / 3, 4 / 3, -2 / 3], abs=1e-3)
    assert svm.objective_ == pytest.approx(16, rel=2e-4)


@pytest.mark.parametrize(
    ("kernel", "C"), [("linear", 0.001), ("linear", 1), ("rbf", 0.05), ("rbf", 30), ("chi2", 3)]
)
def test_all_in_one_matches_general_solver(kernel, C):
    points, labels, n, M = X[:15], y[:15], 15, 4
    K = KernelMatrix(kernel).fit_transform(points).astype(float)
    eigenvalues, eigenvectors = np.linalg.eigh(K)
    features = (eigenvectors * np.sqrt(eigenvalues.clip(0)))[:, eigenvalues > 1e-9]
    # The primal problem, in the variables (w, b, ξ), with a row for each constraint.
    i, m = np.nonzero(labels[:, None] != np.arange(M))
    class_difference = np.eye(M)[labels[i]] - np.eye(M)[m]
    margins = np.hstack(
        [
            np.einsum("cm,cd->cmd", class_difference, features[i]).reshape(len(i), -1),
            class_difference,
        ]
    )
    weights, slacks = M * features.shape[1], n * (M - 1)
    quadratic = np.r_[np.ones(weights), np.zeros(M + slacks)]
    linear = np.r_[np.zeros(weights + M), np.full(slacks, C)]
    optimum = minimize(
        lambda v: (quadratic @ v**2 / 2 + linear @ v, quadratic * v + linear),
        2.0 * (linear > 0),
        jac=True,
        bounds=[(0 if cost else None, None) for cost in linear],
        constraints=LinearConstraint(np.hstack([margins, np.eye(slacks)]), lb=2),
        method="SLSQP",
        options={"maxiter": 1000, "ftol": 1e-10},
    )
    svm = AllInOne(C, kernel).fit(points, labels)
    f = svm.decision_function(points)
    slack = (2 - f[i, labels[i]] + f[i, m]).clip(0).sum()
    objective = np.trace(svm.dual_coef_ @ K @ svm.dual_coef_.T) / 2 + C * slack
    assert objective == pytest.approx(optimum.fun, rel=2e-4)
    assert svm.objective_ == pytest.approx(objective, rel=1e-5)


def test_all_in_one_does_not_regularize_biases():
    near, far = (AllInOne(1, "linear").fit(X + s, y).decision_function(X + s) for s in (0, 1000))
    np.testing.assert_allclose(near, far, atol=0.05)


def test_all_in_one_warns_at_max_iter():
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        AllInOne(100, max_iter=2).fit(X, y)


def test_multi_label_svm_excludes_difficult_samples():
    labels = np.where(y[:, None] == [0, 1], 1, -1)
    labels[:30, 1] = 0
    svm = MultiLabelSVM(3, gamma=0.05).fit(X, labels)
    expected = SVC(C=3, gamma=0.05).fit(X[30:], labels[30:, 1]).decision_function(X)
    np.testing.assert_allclose(svm.decision_function(X)[:, 1], expected, atol=0.01)
    with pytest.raises(ValueError, match=r"no -1 in columns \[0, 1\]"):
        svm.fit(X, labels.clip(0))


def test_multi_label_posteriors_match_true_logistic_model():
    rng = np.random.default_rng(0)
    labels = rng.choice([-1, 1], (600, 1), p=[0.8, 0.2])
    x = labels + rng.normal(size=labels.shape)
    expected = LogisticRegression(C=100).fit(x, labels.ravel()).predict_proba(x)[:, 1:]
    actual = MultiLabelSVM(kernel="linear").fit(x, labels).predict_proba(x)
    np.testing.assert_allclose(actual, expected, atol=0.03)


@pytest.mark.parametrize("seed", [3, 5, 12])
def test_all_in_one_converges_when_the_kernel_is_nearly_constant(seed):
    X, y = np.random.default_rng(seed).normal(size=(27, 3)), np.arange(27) % 4
    assert AllInOne(4, gamma=0.003).fit(X, y).duality_gap_ < 1e-4
