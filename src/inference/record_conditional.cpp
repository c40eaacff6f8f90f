#include "inference/record_conditional.hpp"

#include <cmath>

#include "inference/record_posterior.hpp"

namespace eigenbayes::detail {

void RecordConditional::set_data(const Vector& data) {
  data_ = data;
  map_at_.reset();  // Quantities may have moved the map since.
}

double RecordConditional::cost() const {
  constexpr double per_reading = 1e5;  // a filter's step, with some tens of states
  return problem_.sensors.comm.max(problem_.map->cost()) + per_reading * problem_.sensors.total;
}

bool RecordConditional::set_numbers(const Vector& values) {
  Vector own(values.begin(), values.begin() + problem_.model_numbers);
  if (map_at_ == own) return true;
  map_at_.reset();
  if (!problem_.map->set_numbers(own)) return false;
  map_at_ = std::move(own);
  return true;
}

double RecordConditional::log_evidence(std::span<const double> numbers) {
  const Vector values = problem_.values(numbers);
  return set_numbers(values) ? record_log_evidence(problem_, values, data_) : NAN;
}

// A filter's factors are not made to travel, so each group computes them all.
std::vector<std::unique_ptr<Posterior>> RecordConditional::posteriors(ConstView numbers,
                                                                      std::uint64_t seed,
                                                                      const Comm& /*ensemble*/) {
  std::vector<std::unique_ptr<Posterior>> result(numbers.rows);
  for (int k = 0; k < numbers.rows; ++k) {
    const Vector values = problem_.values(numbers.row(k));
    if (set_numbers(values))
      result[k] = record_posterior(problem_, values, data_, node_seed(seed, k));
  }
  return result;
}

}  // namespace eigenbayes::detail
