#include "data/dataset.hpp"

namespace rsg {
namespace {

std::vector<Index> pick(RowSet rows, std::span<const Index> positions) {
  if (positions.empty()) refuse("rows is empty: a subset needs at least one row");
  std::vector<Index> picked;
  picked.reserve(positions.size());
  for (const Index position : positions) {
    if (position < -rows.count || position >= rows.count) {
      refuse("rows has ", position, " at position ", picked.size(), ", but the data set has ",
             rows.count, " rows");
    }
    picked.push_back(rows[position < 0 ? position + rows.count : position]);
  }
  return picked;
}

// Of rows that were checked.
InputRange range_of(const Batch& batch) {
  InputRange range(batch.examples.x.columns);
  range.widen(batch.examples.x, batch.rows);
  return range;
}

}  // namespace

Dataset::Dataset(const Examples& examples)
    : array_mirrors_(std::make_shared<Mirrors>()),
      members_(all_rows(examples.x)),
      batch_(make_batch(examples, members_, weighted_list_)),
      range_(InputRange::of(examples.x, batch_.rows)),
      targets_(summarize_targets(batch_)) {
  batch_.examples.mirrors = array_mirrors_.get();
}

Dataset::Dataset(const Dataset& parent, std::span<const Index> positions)
    : array_mirrors_(parent.array_mirrors_),
      member_list_(pick(parent.members_, positions)),
      members_{member_list_.data(), std::ssize(member_list_)},
      batch_(make_batch(parent.batch_.examples, members_, weighted_list_)),
      range_(range_of(batch_)),
      targets_(summarize_targets(batch_)) {}

}  // namespace rsg
