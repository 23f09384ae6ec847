"""The most that a visitor may ask of the server."""

from .. import _tables

DEPTH = 10
UPLOAD_BYTES = 20_000_000
UNPACKED = _tables.Limits(cells=5_000_000, bytes=100_000_000)
COLUMNS = 5_000
PARAMETERS = 2_000_000
HIDDEN_WIDTH = 4096
BATCH_SIZE = 1024
ITERATIONS = 1_000_000
WORK = 2 * 10**12  # parameters times rows drawn, over all the stages of a run
SECONDS = 15 * 60
RUNS = 6  # under way at once, for all visitors together

UPLOAD_REFUSAL = f"The file is too large: the page takes up to {UPLOAD_BYTES // 10**6} MB."

# What bad input raises. The page shows these as messages.
REFUSALS = (ValueError, TypeError, ArithmeticError, OSError, ImportError, MemoryError)
