#include "linalg/batch_factor.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace eigenbayes::detail {

namespace {

/// With more, it is not worth ordering them to count.
constexpr int most_rows = 12'000;

double multiplications(const Supernodes& supernodes) {
  double sum = 0;
  for (int s = 0; s < supernodes.rows.rows(); ++s) {
    const auto rows = static_cast<double>(supernodes.rows.row(s).size());
    const double below = rows - (supernodes.first_pivot[s + 1] - supernodes.first_pivot[s]);
    sum += (std::pow(rows, 3) - std::pow(below, 3)) / 6;
  }
  return sum;
}

}  // namespace

std::optional<BatchFactor> BatchFactor::make(const Pattern& pattern, const std::vector<bool>& fixed,
                                             std::span<const int> suggested,
                                             double most_multiplications) {
  if (pattern.rows() > most_rows) return std::nullopt;
  const Supernodes supernodes =
      find_supernodes(pattern, fixed, solves_of_a_chain, {}, suggested, Merging::sparing);
  if (multiplications(supernodes) > most_multiplications) return std::nullopt;
  return BatchFactor(pattern, fixed, supernodes);
}

BatchFactor::BatchFactor(const Pattern& pattern, const std::vector<bool>& fixed,
                         const Supernodes& supernodes)
    : rows_(supernodes.rows.columns) {
  for (int i = 0; i < pattern.rows(); ++i) {
    if (fixed[i]) fixed_rows_.push_back(i);
  }
  int entries = 0;
  for (int s = 0; s < supernodes.rows.rows(); ++s) {
    const auto start = static_cast<int>(supernodes.rows.row_start[s]);
    const auto rows = static_cast<int>(supernodes.rows.row(s).size());
    const int pivots = supernodes.first_pivot[s + 1] - supernodes.first_pivot[s];
    for (int first = 0; first < pivots; first += lanes) {
      const int width = std::min(lanes, pivots - first);
      panels_.push_back({width, rows - first - width, start + first, entries});
      entries += width * (rows - first);
    }
  }
  sources_.resize(entries, -1);
  values_.resize(static_cast<std::size_t>(entries) * batch_width);
  link(pattern);
}

void BatchFactor::link(const Pattern& pattern) {
  std::vector<int> panel_of(pattern.rows(), -1);
  std::vector<int> position(pattern.rows(), -1);  // in the order of elimination
  for (int p = 0, next = 0; p < std::ssize(panels_); ++p) {
    for (const int pivot : std::span(rows_).subspan(panels_[p].first_row, panels_[p].width)) {
      panel_of[pivot] = p;
      position[pivot] = next++;
    }
  }
  const auto entry_at = [&](int row, int column) {
    const BatchPanel& panel = panels_[panel_of[column]];
    const std::span rows = std::span(rows_).subspan(panel.first_row, panel.width + panel.below);
    const auto found =
        std::ranges::lower_bound(rows, position[row], {}, [&](int i) { return position[i]; });
    return panel.first_value + static_cast<int>(found - rows.begin()) * panel.width +
           position[column] - position[rows[0]];
  };
  for (int i = 0; i < pattern.rows(); ++i) {
    for (std::int64_t k = pattern.row_start[i]; k < pattern.row_start[i + 1]; ++k) {
      const int j = pattern.columns[k];
      if (position[j] >= 0 && position[i] >= position[j])
        sources_[entry_at(i, j)] = static_cast<int>(k);
    }
  }
  for (const BatchPanel& panel : panels_) {
    const int* below = &rows_[panel.first_row] + panel.width;
    for (int i = 0; i < panel.below; ++i) {
      for (int j = 0; j <= i; ++j) targets_.push_back(entry_at(below[i], below[j]));
    }
  }
}

BatchFactorView BatchFactor::view() {
  return {static_cast<int>(panels_.size()), panels_.data(), rows_.data(), targets_.data(),
          values_.data()};
}

void BatchFactor::factorise(ConstView entries) {
  static constexpr std::array<double, batch_width> zeros{};
  double* next = values_.data();
  for (const int source : sources_) {
    std::memcpy(next, source < 0 ? zeros.data() : &entries(source, 0), sizeof(zeros));
    next += batch_width;
  }
  factorise();
}

void BatchFactor::factorise() { kernels().factorise_batch(view()); }

View BatchFactor::entries() {
  return {values_.data(), static_cast<int>(sources_.size()), batch_width, batch_width};
}

std::vector<int> BatchFactor::places(const Pattern& pattern) const {
  std::vector<int> rows(pattern.entries(), -1);
  for (int row = 0; row < std::ssize(sources_); ++row) {
    if (sources_[row] >= 0) rows[sources_[row]] = row;
  }
  return rows;
}

void BatchFactor::solve(View block) {
  for (const int row : fixed_rows_) std::ranges::fill(block.row(row), 0.0);
  kernels().solve_batch(view(), block.data);
}

}  // namespace eigenbayes::detail
