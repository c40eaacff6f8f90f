#pragma once

#include "io/table_request.hpp"

namespace eigenbayes::detail {

/// "# Value (K)" has the name "Value" and the unit "k".
struct Heading {
  explicit Heading(std::string_view cell);

  std::string name;
  std::string unit;
};

/// The headings' names in lower case, except that a temperature keeps the name T, which is then not
/// the time t.
Cells column_names(const Cells& headings);

/// The heading without its unit, in whichever way that is written.
std::string_view less_unit(std::string_view heading);

/// Where the wanted columns are, among some headings.
struct ColumnMatch {
  static constexpr int absent = -1;

  ColumnMatch() = default;
  /// It takes time in proportion to the headings and the columns, not to their product.
  ColumnMatch(const Cells& headings, const TableRequest& request);

  /// Refuses a heading that is there twice, and a required column that is absent. `place` begins
  /// the message.
  void require(const Cells& headings, const TableRequest& request, const std::string& place) const;

  std::vector<int> positions;  ///< from 0, for each wanted column
  int missing = 0;             ///< how many required columns are absent
  int named = 0;               ///< how many required or labelled ones were found by their heading
  int numbered = 0;            ///< and by their number
  int repeated = absent;       ///< a wanted column that two headings match equally well
};

}  // namespace eigenbayes::detail
