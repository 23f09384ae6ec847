"""`fit` as estimators."""

import pickle

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import rsgcore as rsg
from rsgcore.estimators import TableClassifier, TableRegressor

pd = pytest.importorskip("pandas")

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.normal(size=200), "site": RNG.choice(["x", "y"], 200)})
Y = TABLE.a + 3 * (TABLE.site == "x")
TABLE.loc[::50, "a"] = np.nan
QUICK = {"effort": 0.1, "random_state": 0}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", [TableClassifier, TableRegressor])
def test_every_check_of_scikit_learn_passes(kind):
    check_estimator(kind(effort=0.02, random_state=0))


def test_it_is_the_model_of_fit():
    estimator, model = TableRegressor(**QUICK).fit(TABLE, Y), rsg.fit(TABLE, Y, effort=0.1, seed=0)
    assert np.array_equal(estimator.predict(TABLE), model.predict(TABLE))
    assert np.array_equal(estimator.predict_interval(TABLE, 0.8), model.interval(TABLE, 0.8))
    assert estimator.feature_importances_.tolist() == [model.importance()[name] for name in TABLE]


def test_a_frame_with_text_and_gaps_is_cross_validated():
    labels = np.where(Y > 1.5, "high", "low")
    assert cross_val_score(TableClassifier(**QUICK), TABLE, labels, cv=2).min() > 0.9


def test_a_refused_fit_changes_nothing():
    estimator = TableClassifier(**QUICK).fit(TABLE, Y > 1)
    before = pickle.dumps(estimator)
    with pytest.raises(ValueError, match="one group"):
        estimator.fit(TABLE[["a"]], Y // 1, groups=np.zeros(200))
    assert pickle.dumps(estimator) == before
