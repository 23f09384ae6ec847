// rsgcore._core: arrays in, arrays out. python/rsgcore/_core.pyi describes it.
#include "datasets.hpp"
#include "files.hpp"
#include "options.hpp"
#include "runs.hpp"
#include "training.hpp"

namespace rsg::python {
namespace {

// pybind11 maps the rest: invalid_argument to ValueError, bad_alloc to MemoryError and Busy to
// RuntimeError.
void translate(std::exception_ptr failure) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Divergence& divergence) {
    const py::object type = py::module_::import("rsgcore._support._errors").attr("DivergenceError");
    py::set_error(type, type(divergence.what(), divergence.iteration));
  } catch (const Overflow& error) {
    py::set_error(py::module_::import("rsgcore._support._errors").attr("Overflow"), error.what());
  } catch (const DeviceError& error) {
    py::set_error(py::module_::import("rsgcore._support._errors").attr("DeviceError"),
                  error.what());
  } catch (const BadFile& bad) {  // its message has a path, which need not be UTF-8
    py::set_error(py::module_::import("rsgcore._support._errors").attr("FileFormatError"),
                  py::module_::import("os").attr("fsdecode")(py::bytes(bad.what())));
  } catch (const io::FileError& refusal) {
    errno = refusal.code().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, refusal.path());
  }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  module.attr("version") = RSG_VERSION;
  py::register_local_exception_translator(translate);
  bind_devices(module);
  bind_options(module);
  bind_activations(module);
  bind_architecture(module);
  bind_network(module);
  bind_dataset(module);
  bind_trainer(module);
  bind_diagnostics(module);
  bind_runs(module);
  bind_files(module);
}

}  // namespace rsg::python
