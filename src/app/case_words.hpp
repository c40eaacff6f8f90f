#pragma once

#include <string>

namespace eigenbayes::detail {

struct Case;

/// What a run of the case would infer, for `check`. The case must have a model.
std::string unknowns_in_words(const Case& setup);
/// How it would do so.
std::string method_in_words(const Case& setup);

}  // namespace eigenbayes::detail
