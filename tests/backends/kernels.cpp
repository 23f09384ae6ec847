// The kernels, as plain C++.
#include "cuda/kernels.cu"  // NOLINT(bugprone-suspicious-include)
