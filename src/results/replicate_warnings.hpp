#pragma once

#include <string>
#include <vector>

namespace eigenbayes::detail {

/// Which replicates of a study gave which warnings. Those that differ only in their numbers are one
/// kind, and keep the words of the first.
class ReplicateWarnings {
 public:
  /// Replicates must come in order.
  void add(int replicate, std::string_view warning);

  /// A sentence for each kind, with its count out of `replicates`.
  std::vector<std::string> counted(const std::string& label, int replicates) const;

  /// A line for each kind: its replicates, a tab and its words.
  std::string to_text() const;
  /// Forgets the replicates from `done` on.
  static ReplicateWarnings from_text(std::string_view text, int done);

 private:
  struct Kind {
    std::string pattern;
    std::string words;
    std::vector<int> replicates;
  };
  std::vector<Kind> kinds_;
};

}  // namespace eigenbayes::detail
