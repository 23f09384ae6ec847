"""The RSG paper's formulas against values that were computed apart from rsgcore."""

import json
from pathlib import Path

import pytest

from rsgcore import bounds

CASES = json.loads((Path(__file__).parents[2] / "fixtures/formulas.json").read_text("utf-8"))
SHORT = [100, 100, 100, 100, 100, 10]
EXAMPLE = {"learning_rate": 0.5, "box": 0.1, "alpha": 0.01}


def value_of(function, source):
    def compute(**inputs):
        bound = function(**inputs)
        assert bound.source.startswith(f"RSG {source}")
        assert bound.status == "published"
        return bound.value

    return compute


def plan_of(function):
    def compute(samples, **inputs):
        budget = function(samples=samples, **inputs)
        return {
            "batch_size": budget.exact_batch_size,
            "iterations": budget.exact_iterations,
            "iterations_gap_term": function(**inputs).exact_iterations,
        }

    return compute


def single_layer_iterations(**inputs):
    return bounds.single_layer_budget(**inputs).exact_iterations


def autoencoder_variance(**inputs):
    """At a smoothness and step of 1, eq. 18's noise is three times the variance."""
    ones = {"iterations": 1, "batch_size": 1, "learning_rate": 1, "smoothness": 1}
    return bounds.autoencoder(**inputs, **ones, initial_gap=0).value / 3


def autoencoder_smoothness(hidden, box):
    """The optimal step goes as one over the smoothness's root."""
    inputs = {"iterations": 9, "batch_size": 9, "initial_gap": 1, "keep": 1, "mu": 0, "tau": 0}
    unit = bounds.autoencoder_step([5, hidden], box=box, smoothness=1, **inputs)
    return (unit / bounds.autoencoder_step([5, hidden], box=box, **inputs)) ** 2


def multi_layer_constants(widths, alpha, **inputs):
    """Halving one layer's alpha takes half of alpha e_l from the noise."""

    def constants(alphas):
        ones = {"iterations": 1, "batch_size": 1, "initial_gap": 1}
        terms = bounds.multi_layer(widths, alpha=alphas, **ones, **inputs).terms
        return {name: term / terms["gap"] for name, term in terms.items()}, 1 / terms["gap"]

    hidden = range(len(widths) - 2)
    whole, step_constant = constants(alpha)
    halved = [constants([alpha / (1 + (i == j)) for j in hidden])[0] for i in hidden]
    layers = [(whole["hidden_noise"] - each["hidden_noise"]) * 2 / alpha for each in halved]
    return {"layer_constants": [*layers, whole["output_noise"]], "step_constant": step_constant}


FORMULAS = {
    "thm1_bound": value_of(bounds.single_layer, "Theorem 1"),
    "thm1_step": bounds.single_layer_step,
    "cor3_bound": value_of(bounds.single_layer, "Corollary 3"),
    "cor3_step": bounds.single_layer_step,
    "cor4_bound": value_of(bounds.single_layer, "Corollary 4"),
    "thm6_iterations": single_layer_iterations,
    "cor7_bound": lambda **inputs: bounds.single_layer(**inputs).value,
    "cor7_step": bounds.single_layer_step,
    "cor7_iterations": single_layer_iterations,
    "eq17_variance": autoencoder_variance,
    "eq111_smoothness": autoencoder_smoothness,
    "thm8_bound": value_of(bounds.autoencoder, "Theorem 8"),
    "thm8_step": bounds.autoencoder_step,
    "cor9_bound": value_of(bounds.autoencoder, "Corollary 9"),
    "thm10_plan": plan_of(bounds.autoencoder_budget),
    "thm11_constants": multi_layer_constants,
    "thm11_bound": value_of(bounds.multi_layer, "Theorem 11"),
    "thm15_bound": value_of(bounds.multi_layer, "Theorem 15"),
    "cor16_bound": value_of(bounds.multi_layer, "Corollary 16"),
    "thm17_plan": plan_of(bounds.multi_layer_budget),
    "cor14_max_depth": lambda **inputs: bounds.break_even_depth(**inputs, printed=True),
    "cor20_max_depth": lambda **inputs: bounds.break_even_depth(**inputs, printed=True),
    "cor20_max_depth_exact": bounds.break_even_depth,
    "cor18_keep": lambda kappa, **inputs: bounds.balanced_keep(**inputs, epochs=1 / kappa),
    "eq34_keep": bounds.balanced_keep,
    "cor16_best_keep_exact": bounds.best_keep,
}


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if case["formula"].startswith(("thm", "cor", "eq"))],
    ids=lambda case: case["formula"],
)
def test_each_formula_gives_its_recorded_value(case):
    inputs = {"learning_rate" if k == "step" else k: v for k, v in case["inputs"].items()}
    found, wanted = FORMULAS[case["formula"]](**inputs), case["value"]
    if not isinstance(wanted, dict):
        found, wanted = {"value": found}, {"value": wanted}
    assert found == {name: pytest.approx(value, rel=1e-12, abs=0) for name, value in wanted.items()}


def test_theorem_6_asks_for_7841_iterations_and_about_2000_samples():
    budget = bounds.single_layer_budget(
        [100, 5], batch_size=50, initial_gap=5, epsilon=0.05, delta=0.05, runs=10, epochs=200
    )
    assert round(budget.exact_iterations) == 7841
    assert (budget.batch_size, budget.iterations, budget.samples) == (50, 7842, 1961)


@pytest.mark.parametrize(("keep", "printed", "true"), [(1, 9, 11.93), (0.5, 10, 12.46)])
def test_the_tall_examples_break_even_deeper_than_printed(keep, printed, true):
    inputs = {"shrink": 0.5, "keep": keep, **EXAMPLE}
    assert round(bounds.break_even_depth(SHORT, printed=True, **inputs)) == printed
    assert round(bounds.break_even_depth(SHORT, **inputs), 2) == true


@pytest.mark.parametrize(("alpha", "percent"), [(0.01, 79), (2, 13)])
def test_the_keep_examples_reproduce_to_their_two_digits(alpha, percent):
    assert int(100 * bounds.balanced_keep(SHORT, **EXAMPLE | {"alpha": alpha})) == percent
