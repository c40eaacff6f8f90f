#include "results/replicate_warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace eigenbayes::detail {
namespace {

/// The words that do not begin with a number.
std::string without_numbers(std::string_view warning) {
  std::istringstream words{std::string(warning)};
  std::string pattern;
  for (std::string word; words >> word;) {
    char* end = nullptr;
    (void)std::strtod(word.c_str(), &end);
    if (end == word.c_str()) pattern += word + ' ';
  }
  return pattern;
}

}  // namespace

void ReplicateWarnings::add(int replicate, std::string_view warning) {
  std::string pattern = without_numbers(warning);
  auto kind = std::ranges::find(kinds_, pattern, &Kind::pattern);
  if (kind == kinds_.end())
    kind = kinds_.insert(kind, {std::move(pattern), std::string(warning), {}});
  if (kind->replicates.empty() || kind->replicates.back() != replicate)
    kind->replicates.push_back(replicate);
}

std::vector<std::string> ReplicateWarnings::counted(const std::string& label,
                                                    int replicates) const {
  std::vector<std::string> sentences;
  sentences.reserve(kinds_.size());
  for (const Kind& kind : kinds_) {
    sentences.push_back(
        fmt::format("With {}, {} of {} replicates warned{}: {}", label, kind.replicates.size(),
                    replicates, kind.replicates.size() > 1 ? ", the first thus" : "", kind.words));
  }
  return sentences;
}

std::string ReplicateWarnings::to_text() const {
  std::string text;
  for (const Kind& kind : kinds_)
    text += fmt::format("{}\t{}\n", fmt::join(kind.replicates, " "), kind.words);
  return text;
}

ReplicateWarnings ReplicateWarnings::from_text(std::string_view text, int done) {
  ReplicateWarnings all;
  std::istringstream lines{std::string(text)};
  for (std::string list, words; std::getline(lines, list, '\t') && std::getline(lines, words);) {
    Kind kind{without_numbers(words), words, {}};
    std::istringstream numbers(list);
    for (int replicate = 0; numbers >> replicate && replicate < done;)
      kind.replicates.push_back(replicate);
    if (!kind.replicates.empty()) all.kinds_.push_back(std::move(kind));
  }
  return all;
}

}  // namespace eigenbayes::detail
