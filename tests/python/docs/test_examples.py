"""The programs in examples/ that need only Python."""

import runpy
from pathlib import Path


def test_dynamics_on_a_fitted_potential_conserve_energy():
    own, true = runpy.run_path(Path(__file__).parents[3] / "examples/potential.py")["main"]()
    assert own < 1e-4  # the integrator's error, which is of the order of its step squared
    assert true < 1e-2
