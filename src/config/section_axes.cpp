#include "config/section.hpp"

#include "core/error.hpp"

namespace eigenbayes::detail {

// The members of Section that read a value for each axis.

int Section::axes_of(std::string_view key) const {
  std::set<std::size_t> lengths;
  const auto note = [&](const toml::node& node) {
    if (node.is_array()) lengths.insert(node.as_array()->size());
  };
  note(*table_.get(key));
  if (is_table(key)) {
    for (const auto& [region, value] : *table_[key].as_table()) note(value);
  }
  if (lengths.size() > 1)
    reject(key, "has lists of different lengths. Give each one entry an axis.");
  if (!lengths.empty() && (*lengths.begin() == 0 || *lengths.begin() > 3))
    reject(key, "must have one entry for each of the mesh's axes.");
  return lengths.empty() ? 0 : static_cast<int>(*lengths.begin());
}

Field Section::picked(std::string_view key, const std::function<toml::node*(toml::node&)>& pick) {
  toml::node& whole = *take(key);
  Field result;
  result.origin = origin(key);
  if (!whole.is_table()) {
    toml::node* node = pick(whole);
    return node == nullptr ? result : to_field(*node, key);
  }
  const Section regions = child(key, {});
  for (const std::string& region : regions.keys()) {
    const toml::node* node = pick(*regions.table_.get(region));
    result.by_region.emplace_back(
        region, node == nullptr ? Expression(0) : regions.to_expression(*node, region));
  }
  return result;
}

std::vector<Field> Section::fields(std::string_view key) {
  if (!has(key)) return {};
  const int axes = axes_of(key);
  if (axes == 0) return {field(key).value()};
  std::vector<Field> all;
  all.reserve(axes);
  for (int k = 0; k < axes; ++k) {
    all.push_back(picked(key, [&](toml::node& node) -> toml::node* {
      if (node.is_array()) return node.as_array()->get(k);
      if (node.value<double>() != 0.0) reject(key, "needs a list for each region, or 0.");
      return nullptr;
    }));
  }
  return all;
}

std::optional<Tensor> Section::tensor(std::string_view key) {
  if (!has(key)) return std::nullopt;
  const int axes = axes_of(key);
  if (axes == 0) return Tensor(field(key).value());
  const auto entry = [&](int row, int column) {
    return picked(key, [&](toml::node& node) -> toml::node* {
      toml::array* rows = node.as_array();
      if (rows == nullptr) return row == column ? &node : nullptr;
      if (std::ranges::none_of(*rows, &toml::node::is_array))
        return row == column ? rows->get(row) : nullptr;
      toml::array* its = rows->get(row)->as_array();
      if (its == nullptr || std::ssize(*its) != axes)
        reject(key, "must be a list with one entry an axis, or a square list of such lists.");
      return its->get(column);
    });
  };
  const auto is_zero = [](const Expression& part) { return part.is_constant() && part({}) == 0; };
  Tensor result;
  result.axes = axes;
  result.origin = origin(key);
  for (int row = 0; row < axes; ++row) {
    for (int column = row; column < axes; ++column) {
      Field upper = entry(row, column);
      if (upper.key() != entry(column, row).key()) {
        reject(key, fmt::format("is not symmetric. Write the same in row {0}, column {1} as in row "
                                "{1}, column {0}.",
                                row + 1, column + 1));
      }
      if (row == column || !std::ranges::all_of(upper.expressions(), is_zero))
        result.entries.push_back({row, column, std::move(upper)});
    }
  }
  return result;
}

}  // namespace eigenbayes::detail
