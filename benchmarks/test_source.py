"""Generated source: the time of one row beside librsg's, and the time to compile it."""

import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest

import rsgcore as rsg

CALLS = 200_000

# Each changes an input between calls, and prints the last prediction.
PROGRAMS = {
    "c": """#include <stdio.h>
#include "closure.h"
int main(void) {{
  {c} x[8] = {{0}}, y[1];
  void (*volatile predict)(const {c} *, {c} *) = closure_predict;
  for (int call = 1; call <= {calls}; ++call) x[0] = ({c})call / {calls}, predict(x, y);
  printf("%.9g", y[0]);
}}""",
    "librsg": """#include <rsg/rsg.h>
#include <stdio.h>
int main(void) {{
  {c} x[8] = {{0}}, y[1];
  const rsg_matrix in = {{x, RSG_F{bits}, 1, 8, sizeof x, sizeof *x}};
  const rsg_matrix out = {{y, RSG_F{bits}, 1, 1, sizeof y, sizeof y}};
  rsg_network *net;
  rsg_workspace *work;
  if (rsg_network_load("closure.safetensors", &net)) return 1;
  if (rsg_workspace_create(net, 1, &work)) return 1;
  for (int call = 1; call <= {calls}; ++call)
    x[0] = ({c})call / {calls}, rsg_predict(net, work, &in, &out);
  printf("%.9g", y[0]);
}}""",
    "fortran": """use, intrinsic :: iso_fortran_env
use closure
real(real{bits}) :: x(8) = 0, y(1)
do i = 1, {calls}
  x(1) = real(i) / {calls}
  call closure_predict(x, y)
end do
print *, y
end""",
}


def _export(widths, dtype, folder):
    x = np.random.default_rng(0).normal(size=(100, widths[0]))
    net = rsg.Network(widths, activation="tanh", output="linear", dtype=dtype, seed=0)
    net = net.standardized(x, x[:, : widths[-1]])
    net.to_c(folder / "closure.h")
    net.to_fortran(folder / "closure.f90")
    net.save(folder / "closure.safetensors")
    return net


def _build_command(way, dtype, folder):
    program = folder / ("main.f90" if way == "fortran" else "main.c")
    c = "float" if dtype == "float32" else "double"
    program.write_text(PROGRAMS[way].format(c=c, bits=dtype[-2:], calls=CALLS))
    if way == "fortran":
        if not shutil.which("gfortran"):
            pytest.skip("needs gfortran")
        return ["gfortran", "-O2", "closure.f90", program]
    config = [sys.executable, "-m", "rsgcore", "config", "--cflags", "--libs"]
    flags = shlex.split(subprocess.check_output(config, text=True)) if way == "librsg" else []
    return ["cc", "-O2", program, *flags, "-lm"]


@pytest.mark.parametrize("way", PROGRAMS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_one_row(benchmark, way, dtype, tmp_path):
    net = _export([8, 20, 20, 1], dtype, tmp_path)
    subprocess.run(_build_command(way, dtype, tmp_path), cwd=tmp_path, check=True)
    benchmark.group = f"8-20-20-1 in {dtype}: {CALLS} calls"
    printed = benchmark.pedantic(subprocess.check_output, ["./a.out"], {"cwd": tmp_path}, rounds=7)
    assert float(printed) == pytest.approx(net.predict(np.eye(1, 8)).item(), abs=1e-5)


@pytest.mark.parametrize("way", ["c", "fortran"])
def test_compiling(benchmark, way, tmp_path):
    _export([8, 312, 312, 1], "float64", tmp_path)
    benchmark.group = "compiling 100,000 weights"
    command = _build_command(way, "float64", tmp_path)
    assert benchmark.pedantic(subprocess.call, [command], {"cwd": tmp_path}, rounds=3) == 0
