#include "devices/devices.hpp"

#include <mutex>
#include <set>

#include "cpu/backend.hpp"
#include "cpu/solver/residuals.hpp"
#include "cuda/gpu.hpp"
#include "devices/self_check.hpp"

namespace rsg {

Device open_device(DeviceId id, const cpu::Machine& machine) {
  if (id.is_cpu()) {
    return {cpu::evaluator_factory(machine), cpu::backend_factory(machine),
            cpu::residuals_factory(machine)};
  }
  Device gpu = cuda::open(id.gpu);
  // Never destroyed, because a thread may still be training while the process exits.
  struct Trusted {
    std::mutex mutex;
    std::set<int> gpus;
  };
  static auto* const trusted = new Trusted;
  const std::scoped_lock lock(trusted->mutex);
  if (!trusted->gpus.contains(id.gpu)) {
    check_against(cpu::backend_factory(machine.limited_to(1)), gpu.make_backend, id);
    trusted->gpus.insert(id.gpu);
  }
  return gpu;
}

}  // namespace rsg
