#include "cuda/staging.hpp"

#include <algorithm>

#include "base/remote.hpp"

namespace rsg::cuda {
namespace {

constexpr Index packed_bytes = Index{4} << 20;  // at a time

// Some rows of the host's matrix, with no gaps.
void upload_rows(Queue& queue, const Matrix& matrix, RowSet rows, Memory& room) {
  const Index size = bytes_of_element(matrix.type);
  const Index row_bytes = matrix.columns * size;
  const Pointer to = room.reserve(rows.count * row_bytes);
  const bool whole_rows = matrix.column_stride == size || matrix.columns == 1;
  if (whole_rows && rows.list == nullptr && matrix.row_stride == row_bytes) {
    queue.upload(matrix.address(rows.first, 0), to, rows.count * row_bytes);
    return;
  }
  const Index at_once = std::clamp<Index>(packed_bytes / row_bytes, 1, rows.count);
  std::vector<std::byte> packed(at_once * row_bytes);
  for (Index first = 0; first < rows.count; first += at_once) {
    const Index count = smaller(at_once, rows.count - first);
    for (Index r = 0; r < count; ++r) {
      const Index piece = whole_rows ? row_bytes : size;
      for (Index done = 0; done < row_bytes; done += piece) {
        std::memcpy(&packed[r * row_bytes + done], matrix.address(rows[first + r], done / size),
                    piece);
      }
    }
    queue.upload(packed.data(), to + first * row_bytes, count * row_bytes);
  }
}

Source picking(Source source, RowSet rows, Pointer list) {
  source.list = list;
  source.first = rows.first;
  return source;
}

}  // namespace

Source dense_source(Pointer data, ElementType type, Index columns) {
  Source source = source_of(dense<std::byte>(nullptr, type, 0, columns));
  source.data = data;
  return source;
}

void Staging::inputs(const Matrix& x, RowSet rows, Job& job) {
  check_reach(x, {gpu_});
  job.x = bring(x, rows, x.remote != nullptr ? list_for(rows) : Pointer{}, rows_.x);
}

void Staging::vectors(const Matrix& each, RowSet rows, Job& job) {
  check_reach(each, {gpu_});
  job.y = bring(each, rows, {}, rows_.y);
}

void Staging::examples(const Examples& examples, RowSet rows, Job& job) {
  if (examples.mirrors != nullptr) {
    point_at_mirror(examples, rows, list_for(rows), job);
    return;
  }
  inputs(examples.x, rows, job);
  job.y = examples.labelled ? bring(examples.y, rows, {}, rows_.y) : job.x;
  if (examples.sample_weight)
    job.sample_weight = bring(*examples.sample_weight, rows, {}, rows_.sample_weight);
}

void Staging::data_set(const Dataset& data, Job& job) {
  const RowSet rows = data.batch().rows;
  const auto& list = data.list_mirrors().on<Memory>(gpu_, [&] {
    Memory memory;
    if (rows.list != nullptr) queue_.upload(std::span(rows.list, rows.count), memory);
    queue_.finish();
    return memory;
  });
  point_at_mirror(data.batch().examples, rows, list.start(), job);
  job.population = rows.count;
}

void Staging::mask(const Matrix& given, RowSet rows, Index stride, Pointer to) {
  std::vector<std::uint8_t> bytes((given.flat ? 1 : rows.count) * stride);
  for (Index r = 0; r < std::ssize(bytes) / stride; ++r) {
    for (Index unit = 0; unit < (given.flat ? given.rows : given.columns); ++unit)
      bytes[r * stride + unit] =
          (given.flat ? given.at(unit, 0) : given.at(rows[r], unit)) != 0 ? 1 : 0;
  }
  queue_.upload(std::span(bytes), to);
}

Pointer Staging::list_for(RowSet rows) {
  if (rows.list == nullptr) return {};
  const std::span list(rows.list, rows.count);
  if (!std::ranges::equal(list, listed_)) {
    listed_.clear();
    queue_.upload(list, list_);
    listed_.assign(list.begin(), list.end());
  }
  return list_.start();
}

Source Staging::bring(const Matrix& matrix, RowSet rows, Pointer list, Memory& room) {
  if (matrix.remote != nullptr) return picking(source_of(matrix), rows, list);
  upload_rows(queue_, matrix, rows, room);
  return dense_source(room.start(), matrix.type, matrix.columns);
}

void Staging::point_at_mirror(const Examples& examples, RowSet rows, Pointer list, Job& job) {
  const Matrix& x = examples.x;
  check_reach(x, {gpu_});
  const auto& mirror = examples.mirrors->on<Uploaded>(gpu_, [&] {
    Uploaded whole;
    if (x.remote == nullptr) upload_rows(queue_, x, all_rows(x), whole.x);
    if (examples.labelled) upload_rows(queue_, examples.y, all_rows(x), whole.y);
    if (examples.sample_weight)
      upload_rows(queue_, *examples.sample_weight, all_rows(x), whole.sample_weight);
    queue_.finish();  // other queues will read it
    return whole;
  });
  const auto source = [&](const Matrix& matrix, const Memory& memory) {
    return picking(matrix.remote != nullptr
                       ? source_of(matrix)
                       : dense_source(memory.start(), matrix.type, matrix.columns),
                   rows, list);
  };
  job.x = source(x, mirror.x);
  job.y = examples.labelled ? source(examples.y, mirror.y) : job.x;
  if (examples.sample_weight)
    job.sample_weight = source(*examples.sample_weight, mirror.sample_weight);
}

}  // namespace rsg::cuda
