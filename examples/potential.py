"""Fits a potential to energies and forces, and runs dynamics on it.

The forces are the network's own derivative, so they conserve its energy. The system is that of
Hénon and Heiles, "The applicability of the third integral of motion: some numerical experiments".
"""

import numpy as np
from numpy.typing import NDArray

import rsgcore as rsg

Array = NDArray[np.float64]
TIME_STEP, STEPS = 0.01, 20_000


def true_potential(position: Array) -> Array:
    x, y = position.T
    return (x**2 + y**2) / 2 + x**2 * y - y**3 / 3


def true_force(position: Array) -> Array:
    x, y = position.T
    return -np.column_stack([x + 2 * x * y, y + x**2 - y**2])


def fitted(positions: Array) -> rsg.Network:
    data = rsg.Dataset(positions, true_potential(positions), jacobian=-true_force(positions))
    net = rsg.Network([2, 32, 32, 1], activation="silu", output="linear", dtype="float64", seed=0)
    cosine = rsg.schedules.Cosine(10_000)
    options = {"optimizer": "adam", "learning_rate": 0.01, "schedule": cosine, "seed": 0}
    return rsg.train(net.standardized(data), data, iterations=10_000, **options).network


def orbit(net: rsg.Network, position: Array, velocity: Array) -> tuple[Array, Array]:
    """Each step's position and kinetic energy, by the velocity Verlet method."""
    positions, kinetic, minus_one = [], [], -np.ones((1, 1))
    force = net.vjp(position, minus_one)
    for _ in range(STEPS):
        velocity = velocity + TIME_STEP / 2 * force
        position = position + TIME_STEP * velocity
        force = net.vjp(position, minus_one)
        velocity = velocity + TIME_STEP / 2 * force
        positions.append(position[0])
        kinetic.append((velocity**2).sum() / 2)
    return np.array(positions), np.array(kinetic)


def main() -> tuple[float, float]:
    net = fitted(np.random.default_rng(0).uniform(-0.8, 0.8, (200, 2)))
    positions, kinetic = orbit(net, np.array([[0.0, 0.1]]), np.array([[0.4, 0.1]]))
    own, true = (
        float(np.ptp(total) / total.mean())
        for total in (kinetic + net.predict(positions)[:, 0], kinetic + true_potential(positions))
    )
    print(f"over {STEPS:,} steps, the network's energy varies by {own:.1e} of itself")
    print(f"and the true energy by {true:.1e}")
    print(f"{net.outside(positions).any(axis=1).sum()} positions lay outside the training range")
    return own, true


if __name__ == "__main__":
    main()
