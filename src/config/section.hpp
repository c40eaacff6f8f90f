#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <set>
#include <string_view>

#include "core/matrix.hpp"
#include "fem/field.hpp"
#include "fem/tensor.hpp"
#include "io/table_source.hpp"

namespace eigenbayes::detail {

/// The values that a number may take.
struct Bounds {
  double lowest = -infinity;
  double highest = infinity;
  bool open_below = false;
  bool open_above = false;

  static Bounds positive() { return {0, infinity, true}; }
  static Bounds non_negative() { return {0}; }
  bool contain(double value) const;
  std::string describe() const;
};

/// What a case reads.
struct CaseInputs {
  std::map<std::string, TableSource> tables;  ///< in memory, which it may name in place of files
  std::vector<std::filesystem::path> files;
  /// The tables that it has named, under the files' names that the resolved case gives them.
  std::map<std::string, TableSource> used;
};

/// "case.toml:12". There is no line for a value from the command line, which has "--set", nor for
/// one from text that a program made, whose source has a name in angle brackets such as "<set>".
std::string place_of(const toml::node& node);

/// One table of a case. It refuses unknown keys, converts and checks values, and fills defaults
/// and absolute paths into the table, which thereby becomes the resolved case.
class Section {
 public:
  using Keys = std::vector<std::string_view>;

  /// With no `known` keys, any are accepted. Files that the table names are added to `inputs`.
  Section(toml::table& table, std::string name, std::filesystem::path case_file, CaseInputs& inputs,
          const Keys& known);

  bool has(std::string_view key) const { return table_.contains(key); }
  std::vector<std::string> keys() const;
  /// "case.toml:12: prior.alpha"; the table's own place for an empty key.
  std::string origin(std::string_view key = {}) const;
  [[noreturn]] void reject(std::string_view key, std::string_view problem) const;
  /// Refuses a table that lacks the key. `advice` says what to give.
  Section& require(std::string_view key, std::string_view advice);
  /// Refuses both keys together.
  void exclude(std::string_view key, std::string_view other) const;
  /// Refuses any key that has not been read, since it does not apply in this `context`.
  void finish(std::string_view context) const;

  std::optional<double> number(std::string_view key, Bounds bounds = {});
  double number_or(std::string_view key, double fallback, Bounds bounds = {});
  std::optional<std::int64_t> integer(std::string_view key, std::int64_t lowest,
                                      std::int64_t highest);
  std::int64_t integer_or(std::string_view key, std::int64_t fallback, std::int64_t lowest,
                          std::int64_t highest);
  /// A list of numbers; one number counts as a list of one. Empty if the key is absent.
  Vector numbers(std::string_view key, Bounds bounds = {}, bool whole = false);
  std::vector<Point> plane_points(std::string_view key);
  bool is_list(std::string_view key) const { return table_[key].is_array(); }
  bool is_table(std::string_view key) const { return table_[key].is_table(); }
  bool is_number(std::string_view key) const { return table_[key].is_number(); }
  /// Whether the key holds this word, in any case.
  bool says(std::string_view key, std::string_view word);
  bool flag_or(std::string_view key, bool fallback);
  std::string text(std::string_view key);
  /// A list of texts, numbers and dates, each as it is written; one counts as a list of one.
  std::vector<std::string> words(std::string_view key);
  std::optional<std::filesystem::path> file(std::string_view key);
  /// A file, or a table in memory.
  std::optional<TableSource> table(std::string_view key);
  bool is_in_memory(const std::string& table) const { return inputs_.tables.contains(table); }
  /// Lets the expressions of this table, and of those inside it, use these further variables.
  void allow_variables(std::vector<std::string> names) { variables_ = std::move(names); }
  std::optional<Field> field(std::string_view key);
  Field field_or(std::string_view key, double fallback);
  /// One field for each axis: a list, a table of lists by region, or on a line a single field.
  /// Empty if the key is absent.
  std::vector<Field> fields(std::string_view key);
  /// A field, a list of them for the diagonal, a list of rows, or a table of any of these by
  /// region.
  std::optional<Tensor> tensor(std::string_view key);

  /// The position of the key's value among `words`.
  std::optional<int> choice(std::string_view key, const Keys& words);
  /// The same as a value of an enumeration that lists them in that order.
  template <class Enum>
  Enum choice_or(std::string_view key, const Keys& words, Enum fallback) {
    table_.insert(key, std::string(words[static_cast<int>(fallback)]));
    return static_cast<Enum>(choice(key, words).value_or(0));
  }

  /// Takes over those of another table's keys that this one lacks, as far as they are `wanted`.
  void inherit(const Section& other, const std::function<bool(std::string_view)>& wanted);

  /// A table inside this one, which is added if it is absent.
  Section child(std::string_view key, const Keys& known);
  /// The tables of an array such as [[functional]].
  std::vector<Section> children(std::string_view key, const Keys& known);

 private:
  toml::node* take(std::string_view key);
  std::string full_name(std::string_view key) const;
  double to_number(const toml::node& node, std::string_view key, Bounds bounds, bool whole) const;
  Expression to_expression(const toml::node& node, const std::string& key) const;

  Field to_field(toml::node& node, std::string_view key) const;
  /// The field of what `pick` takes from the key's value, or else from each region's. Null is zero.
  Field picked(std::string_view key, const std::function<toml::node*(toml::node&)>& pick);
  /// The length of the key's list, or of all its regions' lists; 0 if there is none.
  int axes_of(std::string_view key) const;

  toml::table& table_;
  std::string name_;
  std::filesystem::path case_file_;
  CaseInputs& inputs_;
  std::set<std::string, std::less<>> read_;
  std::vector<std::string> variables_;
};

}  // namespace eigenbayes::detail
