#pragma once

#include <map>
#include <memory>

#include "evolution/rational_rule.hpp"

namespace eigenbayes::detail {

/// All that depends on time in the answer of M du/dt + K u = f to some signals, and nothing that
/// depends on M or K but the drift: a rule, and the coefficients of its terms at some times.
class Timetable {
 public:
  /// A known signal, times an unknown history if there are knots.
  struct Entry {
    std::shared_ptr<const Signal> signal;
    const Vector* knots = nullptr;  ///< they include the times, and must outlive the table
    auto operator<=>(const Entry&) const = default;
  };
  /// `times` are ascending. Finds a rule that meets `tolerance` on these very signals. `drift` is
  /// as for a RationalRule.
  Timetable(const std::vector<Entry>& entries, const Vector& times, bool starts_steady,
            double tolerance, double drift = 0);

  const RationalRule& rule() const { return rule_; }
  /// The largest error of any mode at any of the times, relative to its input, on a fine grid of
  /// rates.
  double error() const { return error_; }
  bool has(const Entry& entry) const {
    return entry.knots == nullptr ? tables_.contains(entry) : filters_.contains(entry);
  }
  /// A row of coefficients for each time. Without a signal, those of an initial state, which are
  /// left zero at t = 0.
  const Matrix& table(const std::shared_ptr<const Signal>& signal) const {
    return tables_.at({signal});
  }
  const LagFilter& filter(const Entry& entry) const { return filters_.at(entry); }

 private:
  void fit_rule(const std::vector<Entry>& entries, const Vector& times, bool starts_steady,
                double tolerance, double drift);

  RationalRule rule_;
  double error_ = 0;
  std::map<Entry, Matrix> tables_;
  std::map<Entry, LagFilter> filters_;
};

}  // namespace eigenbayes::detail
