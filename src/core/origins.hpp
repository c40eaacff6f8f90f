#pragma once

#include <functional>
#include <string>
#include <utility>

namespace eigenbayes::detail {

/// Names a case's key for a message, as in "case.toml:12: prior.modes".
class Origins {
 public:
  /// For a case that was made in memory, where the key is all there is to name.
  Origins() = default;
  explicit Origins(std::function<std::string(const std::string&)> lookup)
      : lookup_(std::move(lookup)) {}

  std::string operator()(const std::string& key) const { return lookup_ ? lookup_(key) : key; }

 private:
  std::function<std::string(const std::string&)> lookup_;
};

}  // namespace eigenbayes::detail
