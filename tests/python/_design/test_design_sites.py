"""Multi-centre studies."""

import pickle

import numpy as np
import pytest

import rsgcore as rsg

DIGITS = rsg.datasets.load_digits()
SITES = {name: (DIGITS.x_train[i::3], DIGITS.y_train[i::3]) for i, name in enumerate("abc")}
SHAPE = {"depth": 2, "phi_last": 0.005, "output_width": 10, "keep": 0.9}
DESIGN = rsg.design(64, **SHAPE)
PROTOCOL = {"iterations": 200, "learning_rate": 2.0, "box": 0.3, "seed": 4}


def trained(study, name="a", **options):
    return rsg.train_site(study, *SITES[name], site=name, **options)


def test_saved_files_alone_give_d1_and_d2(tmp_path):
    DESIGN.study(**PROTOCOL, metadata={"trial": 7}).save(tmp_path / "study")
    gradients = []
    for name, rows in SITES.items():
        trained(tmp_path / "study", name).network.save(tmp_path / name)
        net = rsg.load(tmp_path / name)
        assert net.metadata["trial"] == 7
        gradients.append(rsg.diagnostics.projected_gradient(net, *rows, learning_rate=2.0))
    found = pickle.loads(pickle.dumps(rsg.compare_sites([tmp_path / name for name in SITES])))
    assert (found.sites, found.rows) == (tuple(SITES), tuple(len(x) for x, _ in SITES.values()))
    for i, j in np.ndindex(3, 3):
        a, b = gradients[i], gradients[j]
        pairs = zip((*a.weights, *a.biases), (*b.weights, *b.biases), strict=True)
        distance = np.sqrt(sum(np.sum((p.astype(float) - q) ** 2) for p, q in pairs))
        assert found.objective_difference[i, j] == abs(a.loss - b.loss)
        assert found.gradient_difference[i, j] == pytest.approx(distance, rel=1e-12)


@pytest.mark.parametrize("kind", [bytearray, memoryview])
def test_a_study_opens_from_whatever_load_takes(kind):
    study = DESIGN.study(**PROTOCOL)
    assert trained(kind(study.to_bytes())).network.to_bytes() == trained(study).network.to_bytes()


def test_every_site_follows_the_protocol():
    study = DESIGN.study(**PROTOCOL, batch_size=7, tail=20)
    options = {"iterations": 200, "learning_rate": 2.0, "batch_size": 7, "seed": 4}
    by_hand = rsg.train(study, *SITES["b"], stopping=rsg.stopping.Tail(20), **options)
    run = trained(study.to_bytes(), "b")
    assert np.array_equal(run.network.weights[0], by_hand.network.weights[0])
    assert run.stopped_at == trained(study, "c").stopped_at
    assert not np.array_equal(
        trained(study, "b", seed=5).network.weights[0], run.network.weights[0]
    )
    with pytest.raises(TypeError, match="no option 'learning_rate'"):
        trained(study, learning_rate=1.0)


def test_a_study_with_pretraining_pretrains_at_each_site():
    study = rsg.design(64, alpha=0.9, **SHAPE).study(**PROTOCOL, pretrain_iterations=1000)
    (stage,) = trained(study.to_bytes()).stages
    assert stage.updates > 0
    assert stage.gradient_norm2 <= 0.9


def test_a_site_with_other_labels_stands_out():
    study, (x, y) = DESIGN.study(**PROTOCOL), SITES["c"]
    odd = rsg.train_site(study, x, np.random.default_rng(0).permutation(y), site="odd")
    found = rsg.compare_sites([run.network for run in (trained(study), trained(study, "b"), odd)])
    assert found.objective_difference[0, 2] > 3 * found.objective_difference[0, 1]


def test_different_starts_are_compared_by_d1_alone():
    wider = rsg.design(64, **SHAPE | {"phi_last": 0.003})
    studies = DESIGN.study(**PROTOCOL), DESIGN.study(**PROTOCOL | {"seed": 5})
    found = rsg.compare_sites([trained(s).network for s in (*studies, wider.study(**PROTOCOL))])
    apart = ~np.eye(3, dtype=bool)
    assert np.array_equal(np.isnan(found.gradient_difference), apart)
    assert np.array_equal(found.objective_difference > 0, apart)
    assert "different starts" in str(found)


def test_networks_that_cannot_be_compared_are_refused():
    study = DESIGN.study(**PROTOCOL)
    net = trained(study).network
    for other, message in [
        (study, r"networks\[1\] has no site's record"),
        (rsg.train(net, *SITES["b"], iterations=1, learning_rate=1).network, "changed after"),
        (trained(DESIGN.study(**PROTOCOL, loss="log")).network, "cannot be compared"),
    ]:
        with pytest.raises(ValueError, match=message):
            rsg.compare_sites([net, other])
    with pytest.raises(ValueError, match="at least 2"):
        rsg.compare_sites([net])
    for start in net, DESIGN.network():
        with pytest.raises(ValueError, match=r"must come from Design\.study"):
            trained(start)


def test_a_bad_protocol_is_refused_before_it_is_sent():
    with pytest.raises(ValueError, match="batch_size"):
        DESIGN.study(**PROTOCOL, batch_size=0)
    with pytest.raises(TypeError, match=r"optimizer.*JSON"):
        DESIGN.study(**PROTOCOL, optimizer=rsg.optimizers.Adam())
    with pytest.raises(ValueError, match="key 'site'"):
        DESIGN.study(**PROTOCOL, metadata={"site": 1})
    pretrained = rsg.design(64, alpha=0.01, **SHAPE)
    for bad in -5, [1, 2], 1.5:
        with pytest.raises((ValueError, TypeError), match="pretrain_iterations"):
            pretrained.study(**PROTOCOL, pretrain_iterations=bad)
