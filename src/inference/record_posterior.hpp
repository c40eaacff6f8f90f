#pragma once

#include "inference/numbered_problem.hpp"
#include "inference/posterior.hpp"

// A problem whose `record` is set, given all its numbers' `values`. The map must be at those values
// already, and `data` are in the table's order. Both calls are collective over the space group, and
// each rank does all the work, in time and memory proportional to the record's length.
namespace eigenbayes::detail {

/// The log density of the data given the numbers, or minus infinity if the model is not finite.
double record_log_evidence(const NumberedProblem& problem, std::span<const double> values,
                           const Vector& data);

/// The posterior of the whole z, in which the numbers' coordinates keep their prior. It needs
/// neither the map nor the record afterwards.
///
/// An affine quantity's mean is exact. So are its variances if it has up to 1000 entries, or is the
/// HistoryValues of one of the record's own MaternProcess objects. Otherwise they come from draws.
std::unique_ptr<Posterior> record_posterior(const NumberedProblem& problem,
                                            std::span<const double> values, const Vector& data,
                                            std::uint64_t seed);

}  // namespace eigenbayes::detail
