#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/partition.hpp"
#include "inference/forward_map.hpp"
#include "inference/noise.hpp"
#include "inference/number_prior.hpp"

namespace eigenbayes::detail {

struct RecordModel;
class Reshaping;

/// A map from the coordinates z that are not numbers to this rank's readings, for one value of the
/// model's numbers after another. Every rank has all those coordinates, and the transposed product
/// gives this rank's share of a sum over the space group.
class NumberedMap : public ForwardMap {
 public:
  /// False, on every rank, if the model cannot be solved there. Collective over the space group.
  virtual bool set_numbers(std::span<const double> values) = 0;
};

/// An inverse problem with a few unknown numbers, or none. z ends with a standard normal coordinate
/// for each: first those of the model, then any of the priors' shapes, then those of the noise.
/// Each space group has its own map.
struct NumberedProblem {
  std::shared_ptr<NumberedMap> map;
  Partition sensors;  ///< this rank's readings in the table; its communicator is the space group
  NoiseModel noise;

  std::vector<Number> numbers;
  int model_numbers = 0;  ///< how many of the first the map takes
  /// Where a prior's shape is unknown: how many of the next the priors take, their scale included.
  int prior_numbers = 0;
  /// Then the map's inputs are plain coordinates, and this gives their prior for the values of all
  /// the numbers.
  std::function<std::shared_ptr<const Reshaping>(std::span<const double> values)> reshaping;
  /// The position of the number that, over `sigma_unit`, multiplies each of `noise.sigma`.
  std::optional<int> sigma;
  double sigma_unit = 1;
  /// The position of the number that replaces `noise.correlation_time`.
  std::optional<int> correlation_time;
  Vector start;  ///< the numbers' coordinates at which to begin a search; may be empty

  /// Only for a linear map with histories too long for dense algebra: the map's linear part at its
  /// present numbers, for all the readings in the table's order, the same on every rank. It leaves
  /// the readings' `sigma` and the correlation time unset, and has no offsets. Collective.
  std::function<std::shared_ptr<RecordModel>()> record;
  /// If given, the map is an approximation, which this makes good for the model's numbers under
  /// this noise. True if that changed the map. Collective over the space group.
  std::function<bool(std::span<const double> values, const Noise& noise)> refine_at;

  int dimension() const { return map->inputs() + static_cast<int>(numbers.size()); }
  /// The numbers' values for their coordinates.
  Vector values(std::span<const double> coordinates) const {
    Vector all;
    for (std::size_t k = 0; k < numbers.size(); ++k)
      all.push_back(numbers[k].prior.value(coordinates[k]));
    return all;
  }
  NoiseModel noise_at(std::span<const double> values) const {
    NoiseModel model = noise;
    if (correlation_time) model.correlation_time = values[*correlation_time];
    if (sigma) model.scale_sigma(values[*sigma] / sigma_unit);
    return model;
  }
};

}  // namespace eigenbayes::detail
