#pragma once

#include "priors/series.hpp"
#include "problem/domain.hpp"
#include "problem/prediction_error.hpp"

namespace eigenbayes::detail {

// Warnings about a discretisation that adaptation could not make good enough.

void warn_of_basis(const Series& series, const Level& level, const Domain& domain, Log& log);
/// `oversize` is how many times too wide the cells are for the detail of the prior that matters.
void warn_of_detail(double oversize, const Domain& domain, Log& log);
void warn_of_readings(const PredictionError& error, const Level& level, const Domain& domain,
                      Log& log);

}  // namespace eigenbayes::detail
