#include "inference/record_filter.hpp"

#include <cmath>

#include "core/error.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {

RecordFilter::RecordFilter(const RecordModel& model, std::span<const double> data, bool smooth)
    : model_(model),
      data_(data),
      smooth_(smooth),
      dimension_(checked_dimension(model)),
      schedule_(model),
      walk_(model, schedule_),
      start_(walk_.state_size(), 0),
      of_data_{Matrix(walk_.state_size(), 1)},
      log_determinant_(schedule_.log_determinant()) {
  if (std::ssize(data) != schedule_.size())
    refuse("There are {} values for {} readings.", data.size(), schedule_.size());
  const int statics = model.statics.cols + (model.offset > 0 ? schedule_.sensors() : 0);
  of_statics_.states = Matrix(walk_.state_size(), statics);
  upper_ = Matrix::identity(statics);
  top_ = Matrix(statics, 1);
}

/// Returns the block's residuals.
Matrix RecordFilter::update(Means& means, ConstView data, double offset) {
  Matrix misfits = walk_.predict(means.states, data, offset);
  means.coordinates = Matrix(start_.cols() + walk_.innovations(), means.states.cols());
  block_->update(misfits, means.coordinates, means.states);
  return misfits;
}

bool RecordFilter::next() {
  if (!walk_.next()) return false;
  repeats_ = block_ && block_->settled() && walk_.repeats();
  if (!repeats_) {
    if (block_) start_ = block_->root();
    block_ = std::make_unique<RecordBlock>(walk_, start_, smooth_);
  }
  log_determinant_ += block_->log_determinant();
  Matrix residuals = update(of_data_, as_column(data_), 0);
  if (upper_.rows() > 0)
    StackedQr(upper_, update(of_statics_, model_.statics, model_.offset)).rotate(top_, residuals);
  chi_squared_ += dot(residuals.values(), residuals.values());
  return true;
}

double RecordFilter::log_evidence() const {
  const double result = -(log_determinant_ + log_gram_determinant(upper_) + chi_squared_) / 2;
  if (!std::isfinite(result)) fail("The data, or their response to the unknowns, are not finite.");
  return result;
}

}  // namespace eigenbayes::detail
