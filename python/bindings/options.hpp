// The option table, and the optimizers, schedules and stopping distributions that options name.
#pragma once

#include "base/random.hpp"
#include "model/losses.hpp"
#include "models.hpp"
#include "train/stopping.hpp"

namespace rsg::python {

template <class T>
void read_option(const py::dict& given, const char* name, T& option) {
  if (!given.contains(name)) return;
  if constexpr (Choice<T>) {
    option = named<T>(name, given[name].cast<std::string>());
  } else if constexpr (std::is_same_v<T, DeviceId>) {
    option = DeviceId::named(given[name].cast<std::string>());
  } else {
    option = given[name].cast<T>();
  }
}

// The meaning, and the names that it chooses from.
template <class T>
std::pair<const char*, std::vector<const char*>> about_option(const char* meaning) {
  if constexpr (Choice<T>) {
    constexpr auto names = names_of(T{});
    return {meaning, {names.begin(), names.end()}};
  } else {
    return {meaning, {}};
  }
}

inline void bind_options(py::module_& module) {
  module.def("derived_seed", &derived_seed);
  module.def("check_loss_parameter", &check_loss_parameter);

  py::class_<Optimizer>(module, "Optimizer").def(py::init(&Optimizer::named));

  py::class_<TrainerOptions>(module, "TrainerOptions").def(py::init([](const py::dict& given) {
    TrainerOptions options;
#define RSG_READ(name, ...) read_option(given, #name, options.name);
    RSG_TRAINER_OPTIONS(RSG_READ)
#undef RSG_READ
    return options;
  }));

  const py::dict table;
#define RSG_ROW(name, Type, initial, check, meaning) table[#name] = about_option<Type>(meaning);
  RSG_TRAINER_OPTIONS(RSG_ROW)
#undef RSG_ROW
  module.attr("trainer_options") = table;

  py::class_<Schedule>(module, "Schedule")
      .def(py::init<>())
      .def_static("power", &Schedule::power)
      .def_static("cosine", &Schedule::cosine)
      .def("check_reaches", &Schedule::check_reaches);

  py::class_<Stopping>(module, "Stopping")
      .def_static("uniform", &Stopping::uniform)
      .def_static("tail", &Stopping::tail)
      .def_static("step_weighted", &Stopping::step_weighted)
      .def_static("gamma", &Stopping::gamma)
      .def_static("custom", &Stopping::custom);
}

}  // namespace rsg::python
