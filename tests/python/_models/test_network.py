import numpy as np
import pytest

import rsgcore as rsg
from support import ACTIVATIONS, assert_close, bits, examples, network


def test_defaults_can_be_read_back():
    net = rsg.Network(np.array([3, 4, 2]))
    assert net.widths == (3, 4, 2)
    assert (net.activation, net.output, net.loss) == ("sigmoid", "sigmoid", "squared")
    assert (net.keep, net.box, net.mask_per, net.bias) == ((1, 1), (None, None), "batch", True)
    assert net.dtype == "float32"
    assert [w.shape for w in net.weights] == [(4, 3), (2, 4)]
    assert [b.shape for b in net.biases] == [(4,), (2,)]


def test_one_box_limits_the_hidden_layers_and_a_list_any():
    assert rsg.Network([3, 4, 4, 2], box=0.1).box == (0.1, 0.1, None)
    assert rsg.Network([3, 4, 2], box=[None, 2]).box == (None, 2)


def test_repr_builds_the_same_architecture():
    net = rsg.Network([3, 4, 2], output="softmax", keep=0.5, box=1, dtype=np.float64)
    assert repr(eval(repr(net), vars(rsg))) == repr(net)


def test_a_network_cannot_be_changed():
    net = rsg.Network([3, 2])
    with pytest.raises(AttributeError):
        net.keep = 0.5
    for array in net.weights + net.biases:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.setflags(write=True)


def test_a_drawn_seed_repeats_the_weights():
    net = rsg.Network([5, 4, 3])
    assert bits(rsg.Network([5, 4, 3], seed=net.seed)) == bits(net) != bits(rsg.Network([5, 4, 3]))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_initial_weights_suit_the_activation(activation):
    usual = {"sigmoid": 4, "tanh": 1, "relu": 2**0.5, "leaky_relu": 2**0.5, "linear": 1}
    gain = usual.get(activation, rsg._core.activations[activation].gain)
    weights = rsg.Network([300, 201, 5], activation=activation, seed=0).weights[0]
    assert weights.std() == pytest.approx(gain * (2 / 501) ** 0.5, rel=0.01)
    assert abs(weights.mean()) < 0.02 * weights.std()


def test_initial_weights_fill_a_small_box_without_leaving_it():
    net = rsg.Network([30, 20, 10], box=[0.1, 0.001], seed=0)
    for weights, box in zip(net.weights, net.box, strict=True):
        assert 0.9 * box < float(np.abs(weights).max()) <= box
        assert len(np.unique(weights)) > 0.99 * weights.size


def test_sigmoid_outputs_start_near_one_classes_share():
    net = rsg.Network([50, 300, 10], keep=0.5, seed=0)
    assert net.predict(examples(net, 100)[0]).mean() == pytest.approx(0.1, abs=0.03)


def test_predict_and_transform_scale_each_input_by_its_keep_rate(isa):
    net = network([5, 7, 6, 2], activation="tanh", output="linear", keep=[0.9, 0.5, 0.3])
    x, _ = examples(net, 400)
    (w0, w1, w2), (b0, b1, b2) = net.weights, net.biases
    first = np.tanh(0.9 * x @ w0.T + b0)
    second = np.tanh(0.5 * first @ w1.T + b1)
    assert_close(net.transform(x, 0), first)
    assert_close(net.transform(x, layer=-2), first)
    assert_close(net.transform(x), second)
    assert_close(net.predict(x), 0.3 * second @ w2.T + b2)


@pytest.mark.parametrize(("widths", "layer"), [([3, 4, 2], 1), ([3, 4, 2], -2), ([3, 2], -1)])
def test_transform_refuses_a_layer_that_is_not_hidden(widths, layer):
    with pytest.raises(ValueError, match="layer"):
        rsg.Network(widths).transform(np.zeros((1, 3)), layer)


@pytest.mark.parametrize("output", ["sigmoid", "softmax"])
def test_a_rows_prediction_does_not_depend_on_its_neighbours(isa, output):
    net = network([300, 270, 21], output=output, keep=0.8)
    x, _ = examples(net, 333)
    together = net.predict(x)
    for size in (1, 2, 5, 50):
        apart = np.concatenate([net.predict(x[i : i + size]) for i in range(0, len(x), size)])
        assert apart.tobytes() == together.tobytes()


def test_no_rows_give_no_predictions():
    assert rsg.Network([3, 2]).predict(np.zeros((0, 3))).shape == (0, 2)


def test_an_overflow_in_a_result_is_an_error():
    net = rsg.Network([1, 1], output="linear").replace(weights=[[[1e30]]])
    with pytest.raises(ValueError, match="row 1 of x overflowed"):
        net.predict([[1], [1e30]])
    for call in (net.evaluate, net.gradient):
        with pytest.raises(ValueError, match="overflowed float32"):
            call([[1]], [0])


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_saturation_does_not_hide_an_overflow(isa, activation):
    x, weights = np.full((1, 4), 1e38), [[-2, -2, 3, 3]]  # the sum is 2e38, by way of -infinity
    shallow = rsg.Network([4, 1]).replace(weights=[weights])
    deep = rsg.Network([4, 1, 1], activation=activation).replace(weights=[weights, [[1]]])
    for call in (shallow.predict, deep.predict, deep.transform):
        with pytest.raises(ValueError, match="overflowed"):
            call(x)


def test_replace_changes_only_what_it_is_given():
    net = network([3, 4, 2], box=2)
    changed = net.replace(keep=[0.5, 0.6])
    assert (changed.keep, changed.box, changed.seed) == ((0.5, 0.6), net.box, net.seed)
    assert net.keep == (1, 1)
    assert bits(changed) == bits(net) == bits(net.replace(dtype="float64").replace(dtype="float32"))


def test_replace_copies_its_arrays():
    weights = np.ones((2, 3), np.float32)
    net = rsg.Network([3, 2]).replace(weights=[weights])
    weights[:] = 0
    assert (net.weights[0] == 1).all()


def test_a_defaulted_loss_follows_a_new_output():
    assert rsg.Network([3, 2]).replace(output="softmax").loss == "log"
    assert rsg.Network([3, 2], loss="squared").replace(output="softmax").loss == "squared"


def test_values_outside_the_constraints_need_project():
    net = network([2, 2], box=[0.5])
    weights = [[[0, 0.2], [-3, 0]]]
    with pytest.raises(ValueError, match=r"weights\[0\] has -3 at row 1, column 0.*project=True"):
        net.replace(weights=weights)
    assert net.replace(weights=weights, project=True).weights[0][1, 0] == -0.5
    with pytest.raises(ValueError, match="bias=False"):
        net.replace(bias=False)
    assert not net.replace(bias=False, project=True).biases[0].any()


def test_weights_clipped_in_float32_are_accepted_and_projecting_twice_changes_nothing():
    net = rsg.Network([2, 2], box=[0.1]).replace(weights=[np.full((2, 2), 0.1, np.float32)])
    assert 0.0999999 < float(net.weights[0].max()) <= 0.1
    assert bits(net.replace(project=True)) == bits(net)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights": [np.zeros((3, 2))]}, r"shape \(3, 2\).*\(2, 3\)"),
        ({"weights": []}, "needs 1 arrays"),
        ({"weights": [[[0, 0, 0], [0, 0, np.nan]]]}, r"weights\[0\] has NaN at row 1, column 2"),
        ({"weights": [np.full((2, 3), 1e39)]}, "too large for float32"),
        ({"biases": [[0, np.inf]]}, r"biases\[0\] has inf at row 1"),
        ({"seed": 1}, "no option 'seed'"),
    ],
)
def test_replace_refuses(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rsg.Network([3, 2]).replace(**changes)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"widths": [3, 0, 2]}, ValueError, r"widths\[1\] is 0.*from 1 to"),
        ({"widths": [3, 10**10, 2]}, ValueError, "from 1 to 16777216"),
        ({"widths": [3, 10**30]}, ValueError, r"widths\[1\]"),
        ({"widths": [10**6, 10**6]}, ValueError, "more than 4294967296 weights"),
        ({"widths": [3]}, ValueError, "from 2 to"),
        ({"widths": [3, 2.5]}, TypeError, r"widths\[1\] must be a whole number"),
        ({"widths": 3}, TypeError, "widths must be a list"),
        ({"keep": 0}, ValueError, "above 0 and at most 1"),
        ({"keep": 1.5}, ValueError, "above 0 and at most 1"),
        ({"keep": np.nan}, ValueError, "above 0 and at most 1"),
        ({"keep": 1e-40}, ValueError, "nothing below"),
        ({"keep": [0.5]}, ValueError, "one number or a list of 2"),
        ({"keep": "0.5"}, TypeError, "keep must be a number"),
        ({"box": [1, 1, 1]}, ValueError, "one number or a list of 2"),
        ({"box": 0}, ValueError, "box must be positive"),
        ({"box": 1e-60}, ValueError, "too small for float32"),
        ({"widths": [3, 2], "box": 1}, ValueError, r"has none: pass box=\[1\]"),
        ({"dropout": 0.5}, TypeError, "keep = 1 - dropout.*It takes: widths, activation"),
        ({"activation": "swish"}, ValueError, '"sigmoid", "tanh", "relu", "leaky_relu", "linear"'),
        ({"output": "tanh"}, ValueError, '"sigmoid", "linear", "softmax", "exp", not'),
        ({"loss": "hinge"}, ValueError, 'output="sigmoid" must be one of "squared", "log"'),
        ({"output": "linear", "loss": "log"}, ValueError, '"squared", "hinge"'),
        ({"widths": [3, 1], "output": "softmax"}, ValueError, "always 1"),
        ({"mask_per": "row"}, ValueError, '"batch", "sample"'),
        ({"dtype": "float16"}, ValueError, '"float32", "float64"'),
        ({"dtype": "nonsense"}, ValueError, '"float32", "float64"'),
        ({"bias": "no"}, TypeError, "True or False"),
        ({"seed": -1}, ValueError, "seed must be from 0"),
    ],
)
def test_bad_options_say_what_is_allowed(options, error, message):
    with pytest.raises(error, match=message):
        rsg.Network(**{"widths": [3, 4, 2], **options})
