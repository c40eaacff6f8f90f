#pragma once

#include <memory>
#include <string>

#include "mesh/point.hpp"

namespace eigenbayes::detail {

/// A number, or a formula in x, y and z.
class Expression {
 public:
  explicit Expression(double value = 0) : value_(value) {}
  /// `origin` names the place of the text in messages, as in "case.toml:8: model.conductivity".
  Expression(const std::string& text, const std::string& origin);

  bool is_constant() const { return formula_ == nullptr; }
  double operator()(const Point& x) const;
  /// Equal for two expressions only if they are the same function.
  std::string key() const;

 private:
  struct Formula;
  double value_ = 0;
  std::shared_ptr<Formula> formula_;
};

}  // namespace eigenbayes::detail
