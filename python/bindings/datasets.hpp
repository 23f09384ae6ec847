// Data sets. They borrow their arrays, which the `Dataset` of _dataset.py keeps alive.
#pragma once

#include "models.hpp"

namespace rsg::python {

inline IndexArray numbers_of(RowSet rows) {
  IndexArray result(rows.count);
  Index* out = result.mutable_data();
  for (Index position = 0; position < rows.count; ++position) out[position] = rows[position];
  return result;
}

inline void bind_dataset(const py::module_& module) {
  py::class_<Dataset>(module, "Dataset")
      .def(py::init([](const Inputs& x, const OptionalArray& y, const OptionalArray& weight,
                       const OptionalArray& jacobian, bool skips_missing) {
        Examples examples = view(x, y, weight);
        examples.skips_missing = skips_missing;
        if (jacobian) {  // of three dimensions, in C order
          const Matrix all = view(*jacobian);
          const Matrix first{all.data,   all.type,       all.rows,
                             all.folded, all.row_stride, all.column_stride};
          examples =
              examples.with_slopes({first, jacobian->shape(1), all.folded * all.column_stride});
        }
        return unlocked([&] { return std::make_unique<Dataset>(examples); });
      }))
      .def("subset",
           [](const Dataset& self, const IndexArray& rows) {
             const std::span positions(rows.data(), rows.size());
             return unlocked([&] { return std::make_unique<Dataset>(self, positions); });
           })
      .def("__len__", &Dataset::size)
      .def_property_readonly(
          "device", [](const Dataset& self) { return device_of(self.batch().examples.x).name(); })
      .def("check_for", [](const Dataset& self,
                           const Architecture& architecture) { check_dataset(architecture, self); })
      .def("target_range",
           [](const Dataset& self) {
             return std::pair(self.targets().lowest, self.targets().highest);
           })
      .def("range", [](const Dataset& self) { return columns_of(self.range()); })
      .def("counted", [](const Dataset& self) { return self.batch().rows.count; })
      .def("rows", [](const Dataset& self) { return numbers_of(self.batch().rows); })
      .def("members", [](const Dataset& self) { return numbers_of(self.members()); });
}

}  // namespace rsg::python
