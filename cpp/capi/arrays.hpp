// A C caller's arrays, checked and seen as the core's matrices.
#pragma once

#include "capi/calls.hpp"
#include "io/archive.hpp"

namespace rsg::capi {

ElementType element_type(const char* name, std::int32_t type);

// It checks their shape, but not their values.
Matrix inputs_for(const Architecture& architecture, const rsg_matrix* x);

// For the results from x.
OutputMatrix output(const rsg_matrix* matrix, const Matrix& x, Index rows, Index columns);

Examples examples(const rsg_matrix* x, const rsg_matrix* y, const rsg_matrix* sample_weight);

Index parameter_count(const Architecture& architecture);

// All the parameters in one array, in the order that rsg.h gives.
class Flat {
 public:
  Flat(const char* name, const Architecture& architecture, const void* values, std::int32_t type,
       Index count);

  void write(const Parameters& from) const;
  void read(Parameters& to) const;  // refuses what is not finite
  [[nodiscard]] Network network(bool project) const;

 private:
  // Calls `f(t, part)` with each tensor's part of the array.
  template <class F>
  void for_each_tensor(const F& f) const;

  const char* name_;
  const Architecture& architecture_;
  OutputMatrix whole_;
};

io::Source source_of(const void* bytes, Index size);
void hand_over(const std::string& file, void* bytes, Index capacity, std::int64_t* size);

}  // namespace rsg::capi
