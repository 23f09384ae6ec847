// Rows that were checked once. It borrows its arrays, and never changes.
#pragma once

#include "base/mirrors.hpp"
#include "data/batch.hpp"
#include "data/input_range.hpp"

namespace rsg {

class Dataset {
 public:
  explicit Dataset(const Examples& examples);

  // The rows of `parent` at these positions, which count from the end if negative.
  Dataset(const Dataset& parent, std::span<const Index> positions);

  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;
  ~Dataset() = default;

  [[nodiscard]] const Batch& batch() const { return batch_; }
  [[nodiscard]] const TargetSummary& targets() const { return targets_; }
  [[nodiscard]] const InputRange& range() const { return range_; }
  [[nodiscard]] bool fits_float32() const { return fits_float32_; }
  [[nodiscard]] Index size() const { return members_.count; }  // with rows of weight zero
  [[nodiscard]] RowSet members() const { return members_; }    // those rows

  // For its list of rows. Those of the arrays are in its examples, and are shared with its subsets.
  [[nodiscard]] Mirrors& list_mirrors() const { return list_mirrors_; }

 private:
  std::shared_ptr<Mirrors> array_mirrors_;
  mutable Mirrors list_mirrors_;
  std::vector<Index> member_list_;
  std::vector<Index> weighted_list_;
  RowSet members_;
  Batch batch_;
  InputRange range_;
  bool fits_float32_ = fits(range_.lowest(), range_.highest(), ElementType::float32);
  TargetSummary targets_;
};

}  // namespace rsg
