#pragma once

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// For each lag, the sum over the rows and over t of x(t) x(t + lag), in n log n time.
Vector summed_autocorrelations(const Matrix& rows);

}  // namespace eigenbayes::detail
