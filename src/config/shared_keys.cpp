#include "config/shared_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/sorted.hpp"

namespace eigenbayes::detail {
namespace {

constexpr double most_times = 1e6;

}  // namespace

bool varies_in_space(const Field& field) {
  return !field.by_region.empty() ||
         std::ranges::any_of(std::array{"x", "y", "z"},
                             [&](const char* axis) { return field.everywhere.uses(axis); });
}

Field read_function_of_time(Section& section, std::string_view key) {
  Field field = section.field_or(key, 0);
  if (varies_in_space(field))
    section.reject(key, "belongs to a history, so it must be a number or an expression in t.");
  return field;
}

Vector read_times(Section& section, std::string_view key) {
  Vector times;
  if (section.is_table(key)) {
    Section range = section.child(key, {"from", "to", "step"});
    constexpr const char* advice = "Give { from = 0, to = 60, step = 0.5 }, or a list.";
    const double from = range.number_or("from", 0, Bounds::non_negative());
    const double to = range.require("to", advice).number("to", {from}).value();
    const double step = range.require("step", advice).number("step", Bounds::positive()).value();
    // The factor keeps `to` itself where the quotient rounds to just under a whole number.
    const double steps = std::floor((to - from) / step * (1 + 1e-12));
    if (steps >= most_times)
      range.reject("step", fmt::format("makes more than {} times.", most_times));
    // Rounded as if they had been typed, so that they meet the readings' times.
    for (int k = 0; k <= steps; ++k)
      times.push_back(std::stod(fmt::format("{:.14g}", from + k * step)));
  } else {
    times = section.numbers(key, Bounds::non_negative());
  }
  return sorted_distinct(std::move(times));
}

}  // namespace eigenbayes::detail
