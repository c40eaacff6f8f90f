#include "config/overrides.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/cells.hpp"

namespace eigenbayes::detail {
namespace {

/// A table with the one key `value`. Parsing, unlike construction, records where it came from.
toml::table parse_value(std::string_view text, const std::string& origin) {
  try {
    toml::table parsed = toml::parse(fmt::format("value = {}", text), origin);
    if (parsed.size() == 1) return parsed;
  } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): then it is a string.
  }
  toml::table parsed = toml::parse("value = ''", origin);
  parsed["value"].as_string()->get() = text;
  return parsed;
}

toml::node* descend(toml::node& parent, const std::string& part) {
  if (toml::table* table = parent.as_table()) {
    table->insert(part, toml::table());
    return table->get(part);
  }
  toml::array* list = parent.as_array();
  for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
    if ((*list)[i].at_path("name") == part || std::to_string(i + 1) == part) return list->get(i);
  }
  return nullptr;
}

}  // namespace

void apply_override(toml::table& root, const std::string& assignment, const std::string& origin) {
  const std::size_t equals = assignment.find('=');
  std::string key(trimmed(std::string_view(assignment).substr(0, equals)));
  if (equals == std::string::npos || key.empty()) {
    refuse("--set {} is not of the form KEY=VALUE, as in --set prior.alpha=2.",
           excerpt(assignment));
  }
  toml::node* parent = &root;
  for (std::size_t dot = key.find('.'); dot != std::string::npos && parent != nullptr;
       dot = key.find('.')) {
    parent = descend(*parent, key.substr(0, dot));
    key.erase(0, dot + 1);
  }
  if (parent == nullptr || !parent->is_table()) {
    refuse("{} {}: the case has no table for this key. Set the whole value instead.", origin,
           excerpt(assignment));
  }
  toml::table parsed =
      parse_value(trimmed(std::string_view(assignment).substr(equals + 1)), origin);
  parent->as_table()->insert_or_assign(key, std::move(*parsed.get("value")));
}

}  // namespace eigenbayes::detail
