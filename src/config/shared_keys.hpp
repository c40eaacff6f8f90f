#pragma once

#include "config/section.hpp"

// Kinds of value that several tables of a case have.
namespace eigenbayes::detail {

/// For a size such as an sd. Beyond this, squares overflow.
constexpr Bounds prior_sizes{0, 1e100, true};

/// Whether it goes by region, or uses x, y or z.
bool varies_in_space(const Field& field);

/// A number or an expression in t; 0 by default.
Field read_function_of_time(Section& section, std::string_view key);
/// A list of times, or { from, to, step }. They are sorted, and empty if the key is absent.
Vector read_times(Section& section, std::string_view key);

}  // namespace eigenbayes::detail
