#!/usr/bin/env bash
# `make test-gpu`, with the packages that this Python has.
set -euo pipefail
python=$1
cd "$(dirname "$0")/.."

stage() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

stage "Build"
"$python" -m pip install --quiet --no-build-isolation --no-index --no-deps --upgrade \
  --target build/gpu/site --config-settings build-dir=build/gpu/cmake \
  --config-settings cmake.define.RSG_CUDA=ON .
export PYTHONPATH="$PWD/build/gpu/site" PYTHONUNBUFFERED=1

# The tests would skip what is missing.
"$python" -c '
import cupy, rsgcore, torch
cuda = rsgcore.info()["cuda"]
assert cuda["available"], cuda["reason"]
assert torch.cuda.is_available(), "this PyTorch has no GPU"
print(*cuda["devices"], "with CuPy", cupy.__version__, "and PyTorch", torch.__version__)'

failed=()  # time on a GPU is scarce, so one failure does not end the rest

stage "The back ends' suite, and the reference on CuPy"
"$python" -m pytest --quiet tests/backends tests/python/{docs/test_docs,reference/test_reference_xp}.py || failed+=(tests)

# Between them, these tests run every kernel. Each tool has a process of its own.
stage "compute-sanitizer"
kernels="(shapes or given_masks or history or two_halves or computes_where or however or among_many) and not cpu-"
checks=()
for tool in memcheck racecheck synccheck; do
  compute-sanitizer --tool $tool --error-exitcode 1 \
    "$python" -m pytest --quiet -p no:cacheprovider tests/backends -k "$kernels" &
  checks+=($!)
done
for check in "${checks[@]}"; do wait "$check" || failed+=(sanitizer); done

stage "Benchmarks"
"$python" -m pytest --quiet --benchmark-quiet --benchmark-columns=median benchmarks/test_gpu.py ||
  failed+=(benchmarks)

stage "Failed: ${failed[*]:-nothing}"
[ ${#failed[@]} = 0 ]
