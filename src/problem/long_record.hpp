#pragma once

#include "inference/record_model.hpp"
#include "problem/coordinate_map.hpp"

namespace eigenbayes::detail {

/// Whether the unknown histories have so many knots that a smoother is cheaper than dense algebra.
bool is_long_record(const ForwardModel& model, const Coordinates& coordinates);

/// The model as a smoother takes it, at the present numbers of `map`, which is the model's own and
/// affine. Collective over the space group.
std::shared_ptr<RecordModel> make_record(const ForwardModel& model, CoordinateMap& map);

}  // namespace eigenbayes::detail
