#include "config/section.hpp"

#include <fmt/ranges.h>

#include <sstream>

#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

std::string shown(const toml::node& node) {
  if (const std::optional<double> value = node.value<double>()) return fmt::format("{}", *value);
  std::ostringstream text;
  text << toml::toml_formatter(node, toml::format_flags::none);
  return excerpt(text.str());
}

/// In double quotes, a backslash and the next letter may have become a control character.
bool is_windows_path(std::string_view path) {
  return path.find_first_of("\\\b\f\n\r\t") != std::string_view::npos || path.find(":/") == 1;
}

}  // namespace

bool Bounds::contain(double value) const {
  return std::isfinite(value) && (open_below ? value > lowest : value >= lowest) &&
         (open_above ? value < highest : value <= highest);
}

std::string Bounds::describe() const {
  std::vector<std::string> parts;
  if (lowest > -infinity)
    parts.push_back(fmt::format("{} {}", open_below ? "above" : "at least", lowest));
  if (highest < infinity)
    parts.push_back(fmt::format("{} {}", open_above ? "below" : "at most", highest));
  return parts.empty() ? "finite" : fmt::to_string(fmt::join(parts, " and "));
}

std::string place_of(const toml::node& node) {
  const toml::source_region& source = node.source();
  if (!source.path) return {};
  const bool has_lines = *source.path != "--set" && !source.path->starts_with('<');
  return !has_lines ? *source.path : fmt::format("{}:{}", *source.path, source.begin.line);
}

Section::Section(toml::table& table, std::string name, std::filesystem::path case_file,
                 CaseInputs& inputs, const Keys& known)
    : table_(table), name_(std::move(name)), case_file_(std::move(case_file)), inputs_(inputs) {
  for (const std::string& key : keys()) {
    if (known.empty() || std::find(known.begin(), known.end(), key) != known.end()) continue;
    const std::string_view nearest = nearest_word(key, known);
    refuse("{} is not a known key. {}The keys here are {}.", origin(key),
           is_slip_for(key, nearest) ? fmt::format("Did you mean {}? ", full_name(nearest)) : "",
           fmt::join(known, ", "));
  }
}

std::vector<std::string> Section::keys() const {
  std::vector<std::string> names;
  for (const auto& [key, value] : table_) names.emplace_back(key.str());
  return names;
}

std::string Section::full_name(std::string_view key) const {
  return fmt::format("{}{}{}", name_, name_.empty() || key.empty() ? "" : ".", excerpt(key));
}

std::string Section::origin(std::string_view key) const {
  std::string place = has(key) ? place_of(*table_.get(key)) : "";
  if (place.empty() && !name_.empty()) place = place_of(table_);
  return fmt::format("{}: {}", place.empty() ? case_file_.string() : place, full_name(key));
}

void Section::reject(std::string_view key, std::string_view problem) const {
  const bool has_value = has(key) && !table_[key].is_table();
  refuse("{}{} {}", origin(key), has_value ? " = " + shown(*table_.get(key)) : "", problem);
}

Section& Section::require(std::string_view key, std::string_view advice) {
  if (!has(key)) refuse("{} is missing. {}", origin(key), advice);
  return *this;
}

void Section::exclude(std::string_view key, std::string_view other) const {
  if (has(key) && has(other))
    reject(key, fmt::format("cannot go with {}. Keep one of them.", full_name(other)));
}

void Section::finish(std::string_view context) const {
  for (const std::string& key : keys()) {
    if (!read_.contains(key)) refuse("{} does not apply {}. Remove it.", origin(key), context);
  }
}

toml::node* Section::take(std::string_view key) {
  read_.emplace(key);
  return table_.get(key);
}

Expression Section::to_expression(const toml::node& node, const std::string& key) const {
  if (const auto* value = node.as_integer()) return Expression(static_cast<double>(value->get()));
  if (const auto* value = node.as_floating_point()) return Expression(value->get());
  if (const auto* text = node.as_string()) return {text->get(), origin(key), variables_};
  reject(key, "must be a number, or an expression in quotes.");
}

double Section::to_number(const toml::node& node, std::string_view key, Bounds bounds,
                          bool whole) const {
  const Expression expression = to_expression(node, std::string(key));
  if (!expression.is_constant()) reject(key, "must be one number, so it cannot use x, y or z.");
  const double value = expression({});
  if (!bounds.contain(value))
    reject(key, fmt::format("is out of range. It must be {}.", bounds.describe()));
  if (whole && value != std::round(value)) reject(key, "must be a whole number.");
  return value;
}

std::optional<double> Section::number(std::string_view key, Bounds bounds) {
  const toml::node* node = take(key);
  return node == nullptr ? std::nullopt : std::optional(to_number(*node, key, bounds, false));
}

double Section::number_or(std::string_view key, double fallback, Bounds bounds) {
  table_.insert(key, fallback);
  return number(key, bounds).value_or(fallback);
}

std::optional<std::int64_t> Section::integer(std::string_view key, std::int64_t lowest,
                                             std::int64_t highest) {
  const toml::node* node = take(key);
  if (node == nullptr) return std::nullopt;
  const double value =
      to_number(*node, key, {static_cast<double>(lowest), static_cast<double>(highest)}, true);
  return node->is_integer() ? node->as_integer()->get() : static_cast<std::int64_t>(value);
}

std::int64_t Section::integer_or(std::string_view key, std::int64_t fallback, std::int64_t lowest,
                                 std::int64_t highest) {
  table_.insert(key, fallback);
  return integer(key, lowest, highest).value_or(fallback);
}

Vector Section::numbers(std::string_view key, Bounds bounds, bool whole) {
  const toml::node* node = take(key);
  if (node == nullptr) return {};
  if (!node->is_array()) return {to_number(*node, key, bounds, whole)};
  Vector values;
  for (const toml::node& entry : *node->as_array())
    values.push_back(to_number(entry, key, bounds, whole));
  if (values.empty()) reject(key, "is empty. List at least one number.");
  return values;
}

std::vector<Point> Section::plane_points(std::string_view key) {
  constexpr std::string_view form = "must be a list of points, such as [[0, 0], [1, 0], [0, 1]].";
  const toml::array* list = take(key)->as_array();
  if (list == nullptr) reject(key, form);
  std::vector<Point> points;
  for (const toml::node& entry : *list) {
    const toml::array* pair = entry.as_array();
    if (pair == nullptr || pair->size() != 2) reject(key, form);
    points.push_back(
        {to_number((*pair)[0], key, {}, false), to_number((*pair)[1], key, {}, false), 0});
  }
  return points;
}

bool Section::says(std::string_view key, std::string_view word) {
  read_.emplace(key);
  return lowercase(table_[key].value_or(std::string())) == word;
}

bool Section::flag_or(std::string_view key, bool fallback) {
  table_.insert(key, fallback);
  const toml::value<bool>* flag = take(key)->as_boolean();
  if (flag == nullptr) reject(key, "must be true or false.");
  return flag->get();
}

std::string Section::text(std::string_view key) {
  const toml::node* node = take(key);
  if (node == nullptr || !node->is_string()) reject(key, "must be text in quotes.");
  return node->as_string()->get();
}

std::vector<std::string> Section::words(std::string_view key) {
  std::vector<std::string> all;
  const auto add = [&](const toml::node& node) {
    if (!node.is_value() || node.is_boolean()) reject(key, "must be a number, or text in quotes.");
    all.push_back(node.is_string() ? node.as_string()->get() : shown(node));
  };
  if (const toml::node* node = take(key); node != nullptr && node->is_array()) {
    for (const toml::node& entry : *node->as_array()) add(entry);
  } else if (node != nullptr) {
    add(*node);
  }
  return all;
}

std::optional<std::filesystem::path> Section::file(std::string_view key) {
  if (!has(key)) return std::nullopt;
  const std::filesystem::path written = text(key);
  std::filesystem::path path = case_file_.parent_path() / written;
  std::error_code unreachable;
  // A name typed on the command line may be meant from the working folder.
  const std::string place = place_of(*table_.get(key));
  if ((place == "--set" || place == "<set>") && !exists(path, unreachable) &&
      exists(written, unreachable))
    path = written;
  if (!is_regular_file(path, unreachable)) {
    if (is_windows_path(written.string())) {
      reject(key,
             "names no file, and looks like a Windows path. Write it with forward slashes and no "
             "drive letter, relative to the case file.");
    }
    reject(key, fmt::format("names no file: there is no {}. Paths are relative to the case file.",
                            excerpt(path.string(), 300)));
  }
  table_.get(key)->as_string()->get() = canonical(path).string();
  inputs_.files.push_back(path);
  return path;
}

std::optional<TableSource> Section::table(std::string_view key) {
  if (!has(key)) return std::nullopt;
  const auto found = inputs_.tables.find(text(key));
  if (found == inputs_.tables.end()) {
    const auto inherited = inputs_.used.find(text(key));
    return inherited == inputs_.used.end() ? TableSource(file(key).value()) : inherited->second;
  }
  const std::string name = fmt::format("input-{}.csv", inputs_.used.size() + 1);
  table_.get(key)->as_string()->get() = name;
  return inputs_.used.emplace(name, found->second).first->second;
}

Field Section::to_field(toml::node& node, std::string_view key) const {
  Field result;
  result.origin = origin(key);
  if (!node.is_table()) {
    result.everywhere = to_expression(node, std::string(key));
    return result;
  }
  Section regions(*node.as_table(), full_name(key), case_file_, inputs_, {});
  regions.variables_ = variables_;
  for (const std::string& region : regions.keys())
    result.by_region.emplace_back(region,
                                  regions.to_expression(*regions.table_.get(region), region));
  if (result.by_region.empty()) reject(key, "is empty. Give a value for each region.");
  return result;
}

std::optional<Field> Section::field(std::string_view key) {
  toml::node* node = take(key);
  return node == nullptr ? std::nullopt : std::optional(to_field(*node, key));
}

Field Section::field_or(std::string_view key, double fallback) {
  table_.insert(key, fallback);
  return field(key).value_or(Field(fallback));
}

std::optional<int> Section::choice(std::string_view key, const Keys& words) {
  if (take(key) == nullptr) return std::nullopt;
  for (int i = 0; i < std::ssize(words); ++i) {
    if (says(key, words[i])) return i;
  }
  reject(key, fmt::format("is not one of: {}.", fmt::join(words, ", ")));
}

void Section::inherit(const Section& other, const std::function<bool(std::string_view)>& wanted) {
  for (const auto& [key, value] : other.table_) {
    if (wanted(key.str())) table_.insert(key, value);
  }
}

Section Section::child(std::string_view key, const Keys& known) {
  table_.insert(key, toml::table());
  toml::table* table = take(key)->as_table();
  if (table == nullptr) {
    reject(key, fmt::format("must be a table, such as [{}] or {{ {} = ... }}.", full_name(key),
                            known.empty() ? "name" : known[0]));
  }
  Section inner(*table, full_name(key), case_file_, inputs_, known);
  inner.variables_ = variables_;
  return inner;
}

std::vector<Section> Section::children(std::string_view key, const Keys& known) {
  toml::node* node = take(key);
  std::vector<Section> sections;
  if (node == nullptr || (node->is_array() && node->as_array()->empty())) return sections;
  if (!node->is_array_of_tables()) {
    reject(key, fmt::format("must be written with double brackets, as [[{}]].", full_name(key)));
  }
  for (toml::node& entry : *node->as_array()) {
    sections.emplace_back(*entry.as_table(), full_name(key), case_file_, inputs_, known)
        .variables_ = variables_;
  }
  return sections;
}

}  // namespace eigenbayes::detail
