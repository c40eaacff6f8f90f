#include "linalg/front.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Wide enough for BLAS to run at speed. A solve sends two messages for each strip.
constexpr int strip_width = 64;

}  // namespace

Front::Front(Comm comm, int size, int pivots)
    : comm_(std::move(comm)), size_(size), pivots_(pivots) {
  for (int first = 0; first < size; first = strips_.back().end()) {
    strips_.push_back({first, std::min(strip_width, (first < pivots ? pivots : size) - first)});
    if (first < pivots) ++pivot_strips_;
  }
}

void Front::reset() {
  for (Strip& strip : strips_)
    strip.values = Matrix(rows_before(size_) - rows_before(strip.first), strip.width);
}

void Front::add(int row, std::span<const int> columns, const double* values) {
  std::size_t k = 0;
  for (auto strip = strips_.begin(); k < columns.size(); ++strip) {
    const std::span<double> target =
        strip->values.row(rows_before(row) - rows_before(strip->first));
    for (; k < columns.size() && columns[k] < strip->end(); ++k)
      target[columns[k] - strip->first] += values[k];
  }
}

/// Its lower triangle, on every rank.
Matrix Front::diagonal_block(const Strip& strip) const {
  Matrix block(strip.width, strip.width);
  const int skipped = rows_before(strip.first);
  for (int place = skipped; place < rows_before(strip.end()); ++place)
    std::ranges::copy(strip.values.row(place - skipped),
                      block.row(row_at(place) - strip.first).begin());
  comm_.sum_in_place(block.values());
  return block;
}

// Every rank does the same, which costs less than a second message.
std::optional<int> Front::factor_diagonal(Matrix block, Strip& strip) {
  // Gaussian elimination on [A | I] leaves D on the diagonal and the inverse of L on the right.
  strip.inverse = Matrix::identity(strip.width);
  strip.inverse_pivots.resize(strip.width);
  int negative = 0;
  bool is_regular = true;
  for (int k = 0; k < strip.width; ++k) {
    const double inverse = strip.inverse_pivots[k] = 1 / block(k, k);
    is_regular = is_regular && std::isfinite(inverse * block(k, k));
    negative += inverse < 0 ? 1 : 0;
    for (int i = k + 1; i < strip.width; ++i) {
      const double multiplier = block(i, k) * inverse;
      add_scaled(-multiplier, block.row(k).subspan(k), block.row(i).subspan(k));
      add_scaled(-multiplier, strip.inverse.row(k).first(k + 1), strip.inverse.row(i));
    }
  }
  return is_regular ? std::optional(negative) : std::nullopt;
}

/// All the rows from `first` on, in order, from each rank's.
Matrix Front::gather_rows(ConstView mine, int first) const {
  const Vector by_rank = comm_.all_gather(mine.values());
  Matrix all(size_ - first, mine.cols);
  const double* next = by_rank.data();
  for (int rank = 0; rank < comm_.size(); ++rank) {
    for (int row = first + (rank + comm_.size() - first % comm_.size()) % comm_.size(); row < size_;
         row += comm_.size(), next += mine.cols)
      std::copy_n(next, mine.cols, all.row(row - first).begin());
  }
  return all;
}

std::optional<int> Front::eliminate(std::span<Front> sides) {
  const auto other = [&](std::size_t side) { return sides.size() - 1 - side; };
  std::optional<int> negative = 0;
  for (int s = 0; s < sides[0].pivot_strips_; ++s) {
    std::vector<Matrix> blocks;
    for (const Front& front : sides) blocks.push_back(front.diagonal_block(front.strips_[s]));
    for (std::size_t side = 0; side < sides.size(); ++side) {
      Matrix& block = blocks[side];
      for (int i = 0; i < block.rows(); ++i) {
        for (int j = 0; j < i; ++j) block(j, i) = blocks[other(side)](i, j);
      }
      const std::optional<int> found = factor_diagonal(block, sides[side].strips_[s]);
      if (side == 0)
        negative = negative && found ? std::optional(*negative + *found) : std::nullopt;
    }

    std::vector<Matrix> scaled;  // L D
    for (std::size_t side = 0; side < sides.size(); ++side) {
      Strip& strip = sides[side].strips_[s];
      const View below = sides[side].from_row(strip.values, strip.first, strip.end());
      multiply_by_lower_transposed(below, sides[other(side)].strips_[s].inverse);
      scaled.push_back(sides[side].gather_rows(below, strip.end()));
      scale_columns(below, strip.inverse_pivots);
    }
    for (std::size_t side = 0; side < sides.size(); ++side) {
      Strip& strip = sides[side].strips_[s];
      for (Strip& later : std::span(sides[side].strips_).subspan(s + 1)) {
        multiply(sides[side].from_row(strip.values, strip.first, later.first), Op::plain,
                 scaled[other(side)].view().row_range(later.first - strip.end(), later.width),
                 Op::transposed, later.values, -1, 1);
      }
    }
  }
  return negative;
}

void Front::copy_remainder(int row, double* into) const {
  row += pivots_;
  for (const Strip& strip : std::span(strips_).subspan(pivot_strips_)) {
    if (strip.first > row) break;
    into = std::copy_n(strip.values.row(rows_before(row) - rows_before(strip.first)).begin(),
                       std::min(strip.width, row + 1 - strip.first), into);
  }
}

void Front::release_remainder() {
  for (Strip& strip : std::span(strips_).subspan(pivot_strips_)) strip.values = {};
}

void Front::forward(Matrix& block) const {
  Matrix changes(rows_before(size_), block.cols());
  const auto add_changes = [&](int first, int end) {
    for (int place = rows_before(first); place < rows_before(end); ++place)
      add_scaled(1, changes.row(place), block.row(row_at(place)));
  };
  for (const Strip& strip : std::span(strips_).first(pivot_strips_)) {
    add_changes(strip.first, strip.end());
    const View part = block.view().row_range(strip.first, strip.width);
    comm_.sum_in_place(part.values());
    const Matrix solved = product(strip.inverse, part);
    multiply(from_row(strip.values, strip.first, strip.end()), Op::plain, solved, Op::plain,
             from_row(changes, 0, strip.end()), -1, 1);
    copy(solved, part);
    scale_rows(part, strip.inverse_pivots);
  }
  add_changes(pivots_, size_);
}

void Front::backward(Matrix& block) const {
  Matrix mine(rows_before(size_), block.cols());
  const auto take = [&](int first, int end) {
    for (int place = rows_before(first); place < rows_before(end); ++place)
      std::ranges::copy(block.row(row_at(place)), mine.row(place).begin());
  };
  take(pivots_, size_);
  for (int s = pivot_strips_ - 1; s >= 0; --s) {
    const Strip& strip = strips_[s];
    Matrix sum = product(from_row(strip.values, strip.first, strip.end()),
                         from_row(mine, 0, strip.end()), Op::transposed);
    comm_.sum_in_place(sum.values());
    const View part = block.view().row_range(strip.first, strip.width);
    add_scaled(-1, part.values(), sum.values());
    multiply(strip.inverse, Op::transposed, sum, Op::plain, part, -1, 0);
    take(strip.first, strip.end());
  }
}

}  // namespace eigenbayes::detail
