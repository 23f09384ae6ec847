// rsgcore._core: arrays in, arrays out. python/rsgcore/_core.pyi describes it.
#include "datasets.hpp"
#include "files.hpp"
#include "options.hpp"
#include "runs.hpp"
#include "training.hpp"

namespace rsg::python {
namespace {

py::object error_class(const char* name) {
  return py::module_::import("rsgcore._support._errors").attr(name);
}

py::object in_python(const Message& message) {
  py::list parts;
  for (const Message::Part& part : message.parts()) {
    if (const auto* option = std::get_if<Option>(&part)) {
      parts.append(error_class("Option")(option->name, option->choice));
    } else {
      parts.append(Message::of(part).written(Notation::c));
    }
  }
  const auto* first = message.first<Place>();
  const Place place = first != nullptr ? *first : Place{};
  return error_class("Message")(*parts, py::arg("row") = place.row,
                                py::arg("column") = place.flat ? std::nullopt : place.column);
}

void raise_in_python(const py::object& error) { py::set_error(py::type::of(error), error); }

// pybind11 maps the rest: bad_alloc to MemoryError, and Busy to RuntimeError.
void translate(std::exception_ptr failure) {  // NOLINT(performance-unnecessary-value-param)
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Divergence& error) {
    raise_in_python(error_class("DivergenceError")(in_python(error.message()), error.iteration));
  } catch (const Overflow& error) {
    raise_in_python(in_python(error.message()).attr("error")(error_class("Overflow")));
  } catch (const BadArgument& error) {
    raise_in_python(in_python(error.message()).attr("error")());
  } catch (const DeviceError& error) {
    py::set_error(error_class("DeviceError"), error.what());
  } catch (const BadFile& bad) {  // its message has a path, which need not be UTF-8
    py::set_error(error_class("FileFormatError"),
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
