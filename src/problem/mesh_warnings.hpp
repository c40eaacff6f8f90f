#pragma once

#include "priors/series.hpp"
#include "problem/domain.hpp"
#include "problem/prediction_error.hpp"

namespace eigenbayes::detail {

// Warnings about a discretisation that adaptation could not make good enough.

void warn_of_basis(const Series& series, const Level& level, const Domain& domain, Log& log);
/// `oversize` is how many times too wide the cells are for the detail of the prior that matters.
void warn_of_detail(double oversize, const Domain& domain, Log& log);

/// What an error in the readings is judged by.
struct ReadingsUse {
  bool is_simulation = false;
  bool knows_noise = true;
  bool is_resumed = false;       ///< a run that was once accepted may finish
  std::string blurred_material;  ///< the place in the case of one that jumps inside cells
};

/// Refuses instead, if the error spoils the answer and the mesh was left to the program.
void judge_readings(const PredictionError& error, const ReadingsUse& use, const Level& level,
                    const Domain& domain, Log& log);

}  // namespace eigenbayes::detail
