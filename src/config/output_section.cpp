#include <fmt/format.h>

#include "config/sections.hpp"
#include "config/shared_keys.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::size_t most_sections = 100;

std::map<std::string, std::string> read_units(Section& root) {
  constexpr int longest = 40;
  std::map<std::string, std::string> labels;
  if (!root.has("units")) return labels;
  Section units = root.child("units", {"length", "time", "value"});
  for (const std::string& key : units.keys()) {
    const std::string& label = labels[key] = units.text(key);
    if (label != excerpt(label, longest))
      units.reject(
          key, fmt::format("must have at most {} characters, and no control character.", longest));
  }
  return labels;
}

}  // namespace

void read_output(Section& root, Command command, Case& setup) {
  const bool has_time = !setup.model.physics || setup.model.physics->traits().has_time;
  InferenceOptions& inference = setup.inference;
  Section output = root.child(
      "output", {"probes", "times", "level", "draws", "section", "keep_basis", "experiment"});
  OutputOptions options{.times = read_times(output, "times")};
  if (!has_time && !options.times.empty() && options.times.back() > 0)
    output.reject("times", "must be [0] for a steady model, which gives its one state.");
  if (command != Command::simulate) options.probes = output.table("probes");
  inference.level = output.number_or("level", inference.level, {0, 0.999999999, true});
  inference.draws = static_cast<int>(output.integer_or("draws", inference.draws, 0, 100'000));
  options.keep_basis = output.flag_or("keep_basis", true);
  for (Section& entry : output.children("section", {"from", "to"})) {
    entry.require("from", "Give the point where the section starts.");
    entry.require("to", "Give the point where the section ends.");
    options.sections.push_back({entry.numbers("from"), entry.numbers("to"), entry.origin()});
    if (options.sections.back().from == options.sections.back().to)
      entry.reject("to", "is the same point as `from`.");
    if (options.sections.size() > most_sections) {
      entry.reject("from", fmt::format("is past the limit of {} sections.", most_sections));
    }
  }
  options.units = read_units(root);
  setup.output = std::move(options);
}

}  // namespace eigenbayes::detail
