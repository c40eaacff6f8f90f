#include "inference/record_block.hpp"

#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

namespace {

// Both are fractions of each state's sd given the readings so far.
/// What is left out of the state's root. It moves the answers by about this times the signal over
/// the noise. A smaller value would keep directions that rounding decides, and draws with them.
constexpr double negligible = 1e-10;
constexpr double unchanged = 1e-11;

}  // namespace

RecordBlock::RecordBlock(RecordWalk& walk, const Matrix& start, bool smooth) {
  RecordWalk::Response response = walk.respond(start);
  Matrix upper = Matrix::identity(response.states.cols());
  by_readings_ = StackedQr(upper, std::move(response.misfits));
  log_determinant_ = log_gram_determinant(upper);
  if (!std::isfinite(log_determinant_))
    fail("The readings' response to a history is not finite near knot {}.", walk.first_knot());

  // The state and u take the same computed inverse, so its rounding cannot set them at odds.
  const Matrix inverse = upper_inverse(upper);
  by_states_ = RowCompression(product(response.states, inverse), negligible, root_);
  if (smooth) {
    Matrix rotated = transposed(inverse);
    by_states_.rotate(rotated);
    to_unknowns_ = transposed(rotated);
  }
  settled_ = rows_agree(root_, start, unchanged);
  if (settled_) root_ = start;
}

void RecordBlock::update(View misfits, View coordinates, View states) const {
  for (int i = 0; i < misfits.rows; ++i) {
    for (double& value : misfits.row(i)) value = -value;
  }
  by_readings_.rotate(coordinates, misfits);
  by_states_.rotate(coordinates);
  multiply(root_, Op::plain, coordinates.row_range(0, root_.cols()), Op::plain, states, 1, 1);
  // A mean that dies away would end as subnormal numbers, which are slow.
  for (int i = 0; i < states.rows; ++i) {
    for (double& value : states.row(i)) value = std::abs(value) < 1e-140 ? 0 : value;
  }
}

}  // namespace eigenbayes::detail
