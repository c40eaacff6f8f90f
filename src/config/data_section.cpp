#include "config/data_section.hpp"

namespace eigenbayes::detail {
namespace {

void read_noise(Section& data, bool may_be_exact, DataOptions& options) {
  options.infer_sigma = data.says("sigma", "infer");
  if (!options.infer_sigma) {
    options.sigma =
        data.number("sigma", may_be_exact ? Bounds::non_negative() : Bounds::positive());
  }
  constexpr double largest_offset = 1e100;  // whose square is still far from overflow
  options.offset = data.number("offset", {0, largest_offset}).value_or(0);
  options.infer_correlation_time = data.says("correlation_time", "infer");
  if (!options.infer_correlation_time)
    options.correlation_time = data.number("correlation_time", Bounds::non_negative());
}

}  // namespace

DataOptions read_data(Section& parent, bool may_be_exact) {
  Section data = parent.child("data", {"file", "sigma", "offset", "correlation_time"});
  DataOptions options;
  if (const auto file = data.file("file")) options.table.emplace(*file);
  read_noise(data, may_be_exact, options);
  return options;
}

}  // namespace eigenbayes::detail
