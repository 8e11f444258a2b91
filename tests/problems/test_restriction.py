import numpy as np
import pytest
import scipy.sparse

from problems import LogisticProblem
from problems.matrices.columns import Columns
from problems.restriction import Restriction


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(("classes", "fit_intercept"), [(2, True), (2, False), (3, True)])
def test_a_few_columns_give_what_all_of_them_do(make_data, layout, classes, fit_intercept):
    X, y = make_data(5003, 41, classes)
    X[:, 3] += 50
    rng, weights = np.random.default_rng(0), np.arange(5003) % 3
    problem = LogisticProblem(layout(X), y, 0.1, "elasticnet", fit_intercept, weights, l1_ratio=0.5)
    columns = Columns(problem.block.matrix, problem.standardisation, np.float32)
    for features in [3, 7], [0, 3, 40], [1, 2, 3, 7]:  # some are gathered later than others
        is_used = np.isin(np.arange(41 + fit_intercept), [*features, 41]).repeat(problem.n_outputs)
        w, step = rng.normal(size=(2, problem.size)) * is_used / 30
        restriction = Restriction(problem, columns, np.array(features), 0.1)
        rough, exact = restriction.evaluate(w), problem.evaluate(w)
        assert rough.is_rough
        assert rough.value == pytest.approx(exact.value, rel=1e-7)
        assert rough.gradient == pytest.approx(exact.gradient * is_used, rel=1e-6, abs=1e-7)
        assert np.allclose(rough.curvatures, exact.curvatures, atol=1e-6)
        assert np.allclose(restriction.scores_along(w, step), problem.block.scores_along(w, step), atol=1e-6)
