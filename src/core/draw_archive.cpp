#include "core/draw_archive.hpp"

namespace eigenbayes::detail {

std::vector<int> KeptDraws::kept_in(const DrawSegment& segment) const {
  std::vector<int> kept;
  for (int k = 0; k < std::ssize(segment.steps); ++k) {
    if (segment.steps[k] % thin == 0 && segment.steps[k] <= steps) kept.push_back(k);
  }
  return kept;
}

Matrix KeptDraws::collect(Range columns) const {
  Matrix all(columns.size(), chains * per_chain());
  for (int s = first_segment, filled = 0; s < archive->segments(); ++s) {
    const DrawSegment segment = archive->read(s, columns);
    const auto length = static_cast<int>(segment.steps.size());
    const std::vector<int> kept = kept_in(segment);
    for (int q = 0; q < all.rows(); ++q) {
      for (int c = 0; c < chains; ++c) {
        int to = c * per_chain() + filled;
        for (const int from : kept) all(q, to++) = segment.values(q, c * length + from);
      }
    }
    filled += static_cast<int>(kept.size());
  }
  return all;
}

Matrix KeptDraws::some(Range columns, int count) const {
  KeptDraws sparse = *this;
  sparse.thin *= std::max(1, per_chain() / std::max(count / chains, 1));
  const Matrix all = transposed(sparse.collect(columns));
  return Matrix(all.view().row_range(0, std::min(count, all.rows())));
}

KeptDraws in_memory(const DrawSegment& segment, int chains) {
  const auto archive = std::make_shared<MemoryArchive>(Comm());
  archive->append(segment, {0, chains}, chains);
  return {archive, chains, 1, std::ssize(segment.steps)};
}

void MemoryArchive::append(const DrawSegment& mine, Range chains, int all_chains) {
  const auto length = static_cast<int>(mine.steps.size());
  Matrix all(mine.values.rows(), all_chains * length);
  copy(mine.values,
       all.view().col_range(static_cast<int>(chains.begin) * length, mine.values.cols()));
  ensemble_.sum_in_place(all.values());
  segments_.push_back({mine.steps, std::move(all)});
}

DrawSegment MemoryArchive::read(int segment, Range columns) const {
  const DrawSegment& stored = segments_[segment];
  return {stored.steps,
          Matrix(stored.values.view().row_range(static_cast<int>(columns.begin), columns.size()))};
}

}  // namespace eigenbayes::detail
