"""The random streams, many draws at a time. docs/algorithm.md defines them."""

import enum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Words = NDArray[np.uint64]

_LOW = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)


class Purpose(enum.IntEnum):
    ROWS = 1
    MASKS = 2
    PROBES = 4
    SEEDS = 5
    DIRECTIONS = 6
    ORDERS = 7


def philox(counter: tuple[ArrayLike, ...], key: int) -> Words:
    """Philox4x32-10 of four broadcast arrays of 32-bit words, along a new last axis."""
    a, b, c, d = (np.asarray(word, dtype=np.uint64) for word in counter)
    for round_ in range(10):
        key_low = np.uint64((key + round_ * 0x9E3779B9) % 2**32)
        key_high = np.uint64(((key >> 32) + round_ * 0xBB67AE85) % 2**32)
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, c = (second >> _HALF) ^ b ^ key_low, (first >> _HALF) ^ d ^ key_high
        b, d = second & _LOW, first & _LOW
    return np.stack(np.broadcast_arrays(a, b, c, d), axis=-1)


def words(
    seed: int, purpose: Purpose, iterations: range, layer: int, rows: int, count: int
) -> Words:
    """32-bit draws, of shape (iterations, rows, count)."""
    iteration = np.arange(iterations.start, iterations.stop, dtype=np.int64)[:, None, None]
    label = (purpose << 28) | (layer << 12) | (iteration >> 32)
    block, row = np.arange(-(-count // 4)), np.arange(rows)[:, None]
    drawn = philox((block, row, iteration % 2**32, label), seed)
    return drawn.reshape(len(iterations), rows, -1)[..., :count]


def long_words(
    seed: int, purpose: Purpose, iterations: range, layer: int, rows: int, count: int
) -> Words:
    """The same bits, as 64-bit draws."""
    halves = words(seed, purpose, iterations, layer, rows, 2 * count)
    return halves[..., 0::2] | (halves[..., 1::2] << _HALF)


def below(draws: Words, count: int) -> NDArray[np.int64]:
    """floor(draw * count / 2**64), from 32-bit halves because NumPy has no wider type."""
    high, low = draws >> _HALF, draws & _LOW
    count_high, count_low = np.uint64(count >> 32), np.uint64(count % 2**32)
    middle = high * count_low + (low * count_low >> _HALF)
    carried = low * count_high + (middle & _LOW)
    top: Words = high * count_high + (middle >> _HALF) + (carried >> _HALF)
    return top.astype(np.int64)


def batches(seed: int, iterations: range, batch_size: int, count: int) -> NDArray[np.int64]:
    """Row numbers below `count`, with replacement, of shape (iterations, batch_size)."""
    return below(long_words(seed, Purpose.ROWS, iterations, 0, 1, batch_size)[:, 0], count)


def shuffled_batches(
    seed: int, iterations: range, batch_size: int, count: int
) -> NDArray[np.int64]:
    """The same, from passes in random orders that lie end to end."""
    first, start = divmod((iterations.start - 1) * batch_size, count)
    passes, positions = np.divmod(start + np.arange(len(iterations) * batch_size), count)
    drawn = long_words(seed, Purpose.ORDERS, range(first, first + passes[-1] + 1), 0, 1, 8)
    keys, values = drawn[passes, 0], positions.astype(np.uint64)
    walking = np.arange(len(values))
    while len(walking):
        values[walking] = _feistel(values[walking], keys[walking], max(6, (count - 1).bit_length()))
        walking = walking[values[walking] >= count]
    return values.astype(np.int64).reshape(-1, batch_size)


def _feistel(values: Words, keys: Words, bits: int) -> Words:
    golden, sizes = np.uint64(0x9E3779B97F4A7C15), (bits - bits // 2, bits // 2)
    halves = list(np.divmod(values, np.uint64(2 ** sizes[1])))
    for round_, key in enumerate(keys.T):
        changed = round_ % 2
        mixed = (halves[1 - changed] + key) * golden
        halves[changed] ^= (mixed ^ (mixed >> _HALF)) * golden >> np.uint64(64 - sizes[changed])
    result: Words = halves[0] << np.uint64(sizes[1]) | halves[1]
    return result


def masks(
    seed: int, iterations: range, layer: int, rows: int, units: int, keep: float
) -> NDArray[Any]:
    """Which units are kept, of shape (iterations, rows, units)."""
    return words(seed, Purpose.MASKS, iterations, layer, rows, units) < np.uint64(keep * 2**32)


def weight_masks(
    seed: int, iterations: range, layer: int, rows: int, shape: tuple[int, ...], keep: float
) -> NDArray[Any]:
    """Which weights are kept, of shape (iterations, rows, outputs, inputs)."""
    outputs, inputs = shape
    padded = -(-outputs // 16) * 16
    kept = masks(seed, iterations, layer, rows, inputs * padded, keep)
    return kept.reshape(-1, rows, inputs, padded)[..., :outputs].swapaxes(2, 3)


def signs(seed: int, iteration: int, probe: int, rows: int, units: int) -> NDArray[np.int64]:
    """A probe of +1 and -1, of shape (rows, units)."""
    drawn = words(
        seed, Purpose.PROBES, range(iteration, iteration + 1), probe, rows, -(-units // 32)
    )
    bits = (drawn[0, :, :, None] >> np.arange(32, dtype=np.uint64)) & np.uint64(1)
    return 1 - 2 * bits.reshape(rows, -1)[:, :units].astype(np.int64)


def derived_seed(seed: int, run: int) -> int:
    return (
        int(long_words(seed, Purpose.SEEDS, range(run, run + 1), 0, 1, 1).item()) >> 1
        if run
        else seed
    )


def direction(seed: int, number: int, layer: int, rows: int, count: int) -> NDArray[np.float64]:
    """Uniform in [-1, 1), of shape (rows, count)."""
    drawn = long_words(seed, Purpose.DIRECTIONS, range(number, number + 1), layer, rows, count)[0]
    result: NDArray[np.float64] = (drawn >> np.uint64(11)) * 2.0**-52 - 1
    return result
