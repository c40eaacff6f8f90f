#include "mesh/point.hpp"

#include <fmt/ranges.h>

namespace eigenbayes::detail {

std::string format_point(const Point& x, int dim) {
  return fmt::format("({:.6g})", fmt::join(x.begin(), x.begin() + dim, ", "));
}

}  // namespace eigenbayes::detail
