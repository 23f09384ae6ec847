"""Arrays as users really have them, through every door that takes one."""

import weakref

import numpy as np
import pytest
from scipy import sparse

import rsgcore as rsg
from support import bits, examples, network, trained

NET = network([19, 6, 3], keep=0.7)
X = np.random.default_rng(0).integers(2, size=(12, 19)).astype(np.float32)
Y = np.arange(12) % 3


def stepped(net, x, y, **options):
    trainer = rsg.Trainer(net, learning_rate=0.1, seed=0)
    trainer.step(x, y, **options)
    return trainer.network


DOORS = {
    "train": lambda net, x, y: bits(
        rsg.train(net, x, y, iterations=4, learning_rate=0.1, seed=0).network
    ),
    "step": lambda net, x, y: bits(stepped(net, x, y)),
    "evaluate": lambda net, x, y: net.evaluate(x, y),
    "gradient": lambda net, x, y: bits(net.gradient(x, y)),
    "reference": lambda net, x, y: bits(
        trained(net, rsg.Dataset(x, y), kind=rsg.reference.Trainer)
    ),
}


@pytest.fixture(params=DOORS)
def door(request):
    return DOORS[request.param]


def changed(array, index, value):
    result = np.array(array, dtype=np.float64)
    result[index] = value
    return result


def read_only(array):
    result = array.copy()
    result.flags.writeable = False
    return result


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def in_records(array):
    records = np.zeros(array.shape, [("tag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


FORMS = {
    "list": np.ndarray.tolist,
    **{
        kind: lambda a, kind=kind: a.astype(kind)
        for kind in ["i8", "u1", "?", "f2", "f8", "g", ">f4", ">f8", ">i4", "O"]
    },
    "read-only": read_only,
    "unaligned": unaligned,
    "records": in_records,
    "fortran": np.asfortranarray,
    "rows reversed": lambda a: a[::-1].copy()[::-1],
    "columns reversed": lambda a: a[:, ::-1].copy()[:, ::-1],
    "every other column": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "part of wider rows": lambda a: np.pad(a, 3, constant_values=np.nan)[3:-3, 3:-3],
    "masked, hiding nothing": lambda a: np.ma.masked_equal(a, -9999),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_the_result_of_a_clean_copy(door, form):
    one_hot = np.eye(3, dtype=np.float32)[Y]
    x, y = FORMS[form](X), FORMS[form](one_hot)
    assert door(NET, x, y) == door(NET, X, Y)
    assert NET.predict(x).tobytes() == NET.predict(X).tobytes()
    assert np.array_equal(x, X)
    assert np.array_equal(y, one_hot)


def test_a_memory_mapped_file_gives_the_same_result(door, tmp_path):
    np.save(tmp_path / "x.npy", X)
    assert door(NET, np.load(tmp_path / "x.npy", mmap_mode="r"), Y) == door(NET, X, Y)


def test_a_broadcast_row_gives_the_same_result(door):
    assert door(NET, np.broadcast_to(X[0], X.shape), Y) == door(NET, X[[0] * 12], Y)


def test_one_output_takes_y_with_either_shape(door):
    net, y = network([19, 4, 1], output="linear"), np.linspace(-2, 5, 12)
    assert door(net, X, y) == door(net, X, y[:, None])


ONE_HOT = np.eye(3)[Y]
HIDDEN = np.ma.masked_equal(changed(X, (5, 2), -9999), -9999)

BAD = [
    (changed(X, (7, 4), np.nan), Y, "x has NaN at row 7, column 4"),
    (changed(X, (11, 18), -np.inf).astype("f4"), Y, "x has -inf at row 11, column 18"),
    (changed(X, (2, 0), 1e39), Y, r"x has 1e\+39 at row 2, column 0.*float32"),
    (X, changed(ONE_HOT, (3, 1), np.nan), "y has NaN at row 3, column 1"),
    (X, changed(Y, 3, np.inf), "y has inf at row 3"),
    (X[:0], Y[:0], r"no rows.*\(0, 19\).*\(0,\)"),
    (X, Y[:-1], r"\(12, 19\).*\(11,\)"),
    (X[:-1], Y, r"\(11, 19\).*\(12,\)"),
    (X[:, :-1], Y, r"\(12, 18\).*\(12, 19\)"),
    (X, ONE_HOT[:, :2], r"\(12, 2\).*\(12, 3\)"),
    (X, Y[:, None], r"\(12, 1\).*\(12, 3\), or \(12,\) for class numbers"),
    (X[0], Y, r"x has shape \(19,\).*reshape"),
    (X[:, :, None], Y, r"x has shape \(12, 19, 1\).*reshape"),
    *[(X, changed(Y, 9, c), f"y has {c} at row 9.*from 0 to 2") for c in (-1, -100, 1.5, 3, 7)],
    (X, changed(ONE_HOT, (4, 2), 1.5), 'y has 1.5 at row 4, column 2.*output="linear"'),
    (HIDDEN, Y, "x has a masked value at row 5, column 2"),
    (list(HIDDEN), Y, "x has a masked value at row 5, column 2"),
    (X, np.ma.masked_equal(Y, 2), "y has a masked value at row 2"),
    (X + 0j, Y, "x must hold real numbers, not complex"),
    (X.astype(str), Y, "x must hold real numbers, not text"),
    (X, ["a"] * 12, "y must hold real numbers, not text"),
    (X, [*Y[:-1], None], "y has None at row 11"),
    ([[1, 2], [3]], Y, "x is not a rectangular array"),
    (sparse.csr_matrix(X), Y, "x must be a dense array"),
]


@pytest.mark.parametrize(("x", "y", "message"), BAD, ids=[case[2] for case in BAD])
def test_bad_arrays_are_named_with_their_place(door, x, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        door(NET, x, y)


def test_prediction_checks_its_input(any_trainer):
    for predict in (NET.predict, NET.transform, any_trainer(NET, learning_rate=1).predict):
        with pytest.raises(ValueError, match="x has NaN at row 7, column 4"):
            predict(changed(X, (7, 4), np.nan))
        with pytest.raises(ValueError, match=r"\(12, 18\).*\(12, 19\)"):
            predict(X[:, 1:])


def test_a_value_too_large_for_float32_suits_float64():
    data = rsg.Dataset(changed(X, (2, 0), 1e39), Y)
    assert bits(trained(NET.replace(dtype="float64"), data))
    assert bits(trained(NET, data.subset([0, 1]))) == bits(trained(NET, rsg.Dataset(X[:2], Y[:2])))
    with pytest.raises(ValueError, match=r"y has 1e\+39 at row 0.*float32"):
        trained(network([1, 1], output="linear"), rsg.Dataset([[1]], [1e39]))


@pytest.mark.parametrize(
    ("outputs", "y", "message"),
    [
        (1, [1, 0.5], "y has 0.5 at row 1"),
        (1, [2, 0], "y has 2 at row 0"),
        (2, [[1, 0], [1, 1]], "marks 2 classes at row 1"),
        (2, [[-1, -1], [1, -1]], "marks 0 classes at row 0"),
    ],
)
def test_the_hinge_loss_takes_only_labels(outputs, y, message):
    with pytest.raises(ValueError, match=message):
        rsg.Network([1, outputs], output="linear", loss="hinge").evaluate([[0], [1]], y)


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (changed(np.ones(12), 4, -1), "sample_weight has -1 at row 4"),
        (changed(np.ones(12), 4, np.nan), "sample_weight has NaN at row 4"),
        (np.zeros(12), "zero for every row"),
        (np.ones(11), r"\(11,\).*\(12, 19\)"),
    ],
)
def test_bad_sample_weights_are_refused(weight, message):
    for call in (rsg.Dataset, NET.evaluate, rsg.Trainer(NET, learning_rate=1).step):
        with pytest.raises(ValueError, match=message):
            call(X, Y, sample_weight=weight)


@pytest.mark.parametrize("mask_per", ["batch", "sample"])
def test_rows_of_weight_zero_act_as_if_absent(mask_per):
    net, weight = NET.replace(mask_per=mask_per), np.arange(12) % 4
    x, y, kept = changed(X, 4, np.nan), changed(Y, 8, -100), weight > 0
    full, short = rsg.Dataset(x, y, weight), rsg.Dataset(X[kept], Y[kept], weight[kept])
    assert bits(trained(net, full)) == bits(trained(net, short))
    assert bits(stepped(net, x, y, sample_weight=weight)) == bits(
        stepped(net, X[kept], Y[kept], sample_weight=weight[kept])
    )


@pytest.mark.parametrize("size", [1e-300, 3, 1e308])
def test_equal_sample_weights_change_nothing(size):
    weighted = rsg.Dataset(X, Y, np.full(12, size))
    assert bits(trained(NET, weighted)) == bits(trained(NET, rsg.Dataset(X, Y)))


@pytest.mark.parametrize("rows", [[7, 2, 2, -1], np.arange(12) % 3 > 0, slice(1, None, 4)])
def test_a_subset_trains_like_a_copy_of_its_rows(rows):
    weight = np.arange(12.0) % 5
    subset = rsg.Dataset(X, Y, weight).subset(slice(None, None, -1)).subset(rows)
    copy = rsg.Dataset(X[::-1][rows], Y[::-1][rows], weight[::-1][rows])
    assert len(subset) == len(copy)
    assert bits(trained(NET, subset)) == bits(trained(NET, copy))


@pytest.mark.parametrize("rows", [[12], [-13], [], [0.5], [True, False], [[0]], [2**63]])
def test_bad_subsets_are_refused(rows):
    with pytest.raises((ValueError, TypeError), match="rows"):
        rsg.Dataset(X, Y).subset(rows)


def test_a_dataset_borrows_x_and_copies_the_rest():
    x, y = examples(NET, 12)
    weight = np.ones(12)
    borrowing, copying = rsg.Dataset(x, y, weight), rsg.Dataset(x, y, weight, copy=True)
    expected = bits(trained(NET, borrowing))
    y[:], weight[:] = 0, 0
    assert bits(trained(NET, borrowing)) == expected
    x[:] = 0
    assert bits(trained(NET, copying)) == expected != bits(trained(NET, borrowing))


def test_a_subset_keeps_its_rows_alive():
    x = X.copy()
    alive, subset = weakref.ref(x), rsg.Dataset(x, Y).subset([1, 2])
    del x
    assert alive() is not None
    del subset
    assert alive() is None
