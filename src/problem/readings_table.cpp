#include "problem/readings_table.hpp"

#include <fmt/ranges.h>

#include <climits>
#include <unordered_map>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/headings.hpp"
#include "problem/column_remarks.hpp"
#include "problem/sensor_numbers.hpp"
#include "problem/sensor_table.hpp"

namespace eigenbayes::detail {
namespace {

using Kind = WantedColumn::Kind;

constexpr std::size_t most_named = 5;
constexpr std::size_t longest_name = 200;
/// Times that begin this late, and this many times later than they last, are a calendar's.
constexpr double late_time = 1e4;
constexpr double late_spans = 100;

bool is_gap(double value) { return std::isnan(value); }

/// The first few of a list.
template <class T>
std::string some_of(const std::vector<T>& all) {
  return fmt::format("{}{}",
                     fmt::join(std::span(all).first(std::min(all.size(), most_named)), ", "),
                     all.size() > most_named ? ", ..." : "");
}

std::string advice_on_readings(const Cells& missing, const Cells& spare, int dim) {
  std::string advice = advice_on_columns(missing, spare);
  if (missing == Cells{"t"}) return advice + " If all readings have one time, give model.time.";
  if (std::ranges::count(missing, "x") == 0 || std::ranges::count(missing, "value") == 0)
    return advice;
  // Unless it was found, the time is likely to be the first column.
  const std::size_t first = std::ranges::count(missing, "t");
  Cells examples;
  for (std::size_t k = first; k < std::min(first + 2, spare.empty() ? first + 2 : spare.size());
       ++k) {
    examples.push_back(fmt::format(
        "{} = [{}]",
        spare.empty() ? std::to_string(k + 1) : fmt::format("\"{}\"", excerpt(less_unit(spare[k]))),
        fmt::join(axis_names(dim), ", ")));
  }
  if (examples.empty()) return advice;
  return fmt::format(
      "{} If each sensor has a column, give their places instead: sensors = {{ {} }}.", advice,
      fmt::join(examples, ", "));
}

TableRequest long_request(const DataDefaults& defaults, int dim, bool with_values) {
  const DataOptions& data = defaults.options;
  TableRequest request{.advice = [dim](const Cells& missing, const Cells& spare) {
    return advice_on_readings(missing, spare, dim);
  }};
  for (const std::string& axis : axis_names(dim))
    request.columns.push_back({.name = axis, .label = data.label(axis)});
  if (defaults.has_time && defaults.time && data.is_plain()) {
    // A date beside the readings must not displace the time that the case gives them.
    request.columns.push_back(
        {.name = "t", .kind = Kind::time, .is_required = false, .only_bracketed_unit = true});
  } else if (defaults.has_time || data.describes_time()) {
    request_time(request, !defaults.time || data.describes_time(), data.label("t"),
                 data.label("date"));
  }
  if (with_values || !data.is_plain())
    request.columns.push_back({"value", Kind::reading, with_values, data.label("value")});
  request.columns.push_back(
      {.name = "sigma",
       .is_required = data.columns.contains("sigma"),
       .label = data.label("sigma"),
       .only_bracketed_unit = data.is_plain() && (data.sigma || data.infer_sigma)});
  if (data.columns.contains("name"))
    request.columns.push_back({"name", Kind::text, true, data.label("name")});
  return request;
}

TableRequest wide_request(const DataDefaults& defaults, std::span<const SensorOptions> sensors,
                          bool with_values) {
  const DataOptions& data = defaults.options;
  TableRequest request{.advice = advice_on_columns};
  const bool has_time = defaults.has_time || data.describes_time();
  if (has_time) request_time(request, true, data.label("t"), data.label("date"));
  for (const SensorOptions& sensor : sensors) {
    request.columns.push_back(
        {"sensor " + sensor.name, Kind::reading, with_values || !has_time, label_of(sensor)});
  }
  return request;
}

void refuse_shared_columns(const Table& table) {
  std::unordered_map<int, const Table::Column*> users;
  for (const Table::Column& column : table.columns) {
    const auto [first, is_new] = users.emplace(column.position, &column);
    if (is_new || !column.exists()) continue;
    refuse("{}: column {} would serve for both {} and {}. Give each its own, counting from 1.",
           table.file, column.position + 1, excerpt(first->second->name), excerpt(column.name));
  }
}

/// Picks the readings out of a table.
class Harvest {
 public:
  Harvest(const DataDefaults& defaults, int dim, bool with_values, Log& log)
      : defaults_(defaults),
        options_(defaults.options),
        dim_(dim),
        with_values_(with_values),
        log_(log) {
    for (const char* axis : {"y", "z"}) {
      if (!options_.columns.contains(axis) || std::ranges::count(axis_names(dim), axis) > 0)
        continue;
      refuse("{} does not apply to a mesh in {}D. Remove it.", options_.columns.at(axis).origin,
             dim);
    }
    if (options_.is_wide()) sensors_ = read_sensors(options_, dim);
    TableRequest& request = data_.source.request;
    request = options_.is_wide() ? wide_request(defaults, sensors_, with_values)
                                 : long_request(defaults, dim, with_values);
    request.time_format.pattern = options_.time_format;
    request.gap_marks = options_.gap_marks;
    table_ = options_.table.value().read(request);
    data_.file = table_.file;
    refuse_shared_columns(table_);
    remark_on_columns(table_, defaults, log);
    if (table_["t"].exists()) times_ = data_.source.clock.emplace(table_, options_).times(table_);
  }

  Measurements take() && {
    options_.is_wide() ? take_wide() : take_long();
    if (data_.points.empty()) refuse_empty();
    check_rows();
    if (!options_.is_plain() || table_.first_moment) describe();
    if (!defaults_.has_time) data_.times = Vector();
    return std::move(data_);
  }

 private:
  bool is_in_window(std::size_t row) {
    if (times_.empty() || is_gap(times_[row])) return true;
    const double t = times_[row];
    const auto& window = options_.window;
    const bool is_out =
        (options_.start && t < 0) || (window && (t < (*window)[0] || t > (*window)[1]));
    outside_ += is_out ? 1 : 0;
    return !is_out;
  }

  /// Readings to be simulated keep the gaps of a column that has any readings.
  bool is_to_be_filled(const Table::Column& column) const {
    return !with_values_ && std::ranges::all_of(column.values, is_gap);
  }

  void add(std::size_t row, const Point& point, const Table::Column& column) {
    data_.points.push_back(options_.scale * point);
    data_.lines.push_back(table_.lines[row]);
    if (!times_.empty()) data_.times.push_back(times_[row]);
    if (with_values_) data_.values.push_back(column.values[row]);
    if (data_.size() > most_table_rows) {
      refuse(
          "{}: it has more than {} readings, which is the limit. Average them first, or keep a "
          "part with data.window.",
          table_.file, most_table_rows);
    }
  }

  void take_long() {
    const Table::Column& values = table_["value"];
    const Vector& sigma = table_["sigma"].values;
    const Cells& names = table_["name"].texts;
    const bool fills = is_to_be_filled(values);
    std::vector<int> gaps;
    std::unordered_map<std::string_view, double> name_numbers;
    Vector labels;
    std::vector<std::size_t> named_rows;
    for (std::size_t row = 0; row < table_.lines.size(); ++row) {
      if (!is_in_window(row)) continue;
      const auto lacks = [&](const Table::Column& column) {
        return !column.values.empty() && is_gap(column.values[row]) &&
               !(fills && &column == &values);
      };
      if (std::ranges::any_of(table_.columns, lacks)) {
        gaps.push_back(table_.lines[row]);
        continue;
      }
      Point point{};
      for (int k = 0; k < dim_; ++k) point[k] = table_.columns[k].values[row];
      add(row, point, values);
      if (!sigma.empty()) data_.sigma.push_back(sigma[row]);
      if (names.empty()) continue;
      labels.push_back(name_numbers.emplace(names[row], name_numbers.size()).first->second);
      named_rows.push_back(row);
    }
    data_.sensor = number_sensors(data_.points, labels);
    for (std::size_t i = 0; i < named_rows.size(); ++i) {
      if (data_.sensor[i] == std::ssize(data_.sensor_names))
        data_.sensor_names.push_back(excerpt(names[named_rows[i]], longest_name));
    }
    if (table_.first_moment) refuse_backwards(table_.file, data_.times, data_.lines, data_.sensor);
    data_.missing = static_cast<int>(gaps.size());
    if (gaps.empty()) return;
    const char* plural = gaps.size() == 1 ? "" : "s";
    log_.warn(fmt::format("{}: {} row{} without a reading left out (line{} {}).", table_.file,
                          gaps.size(), plural, plural, some_of(gaps)));
  }

  /// A sensor and its column.
  struct Channel {
    const SensorOptions* sensor;
    int column;
    bool fills;
    Point point{};
    int number = -1;  ///< once it has a reading
    int gaps = 0;
    int first_gap = 0;
  };

  /// From the left, so that it makes no difference how the case lists them.
  std::vector<Channel> channels() const {
    std::vector<Channel> all;
    auto column = static_cast<int>(table_.columns.size() - sensors_.size());
    for (const SensorOptions& sensor : sensors_) {
      all.push_back({&sensor, column, is_to_be_filled(table_.columns[column])});
      std::ranges::copy(sensor.at, all.back().point.begin());
      ++column;
    }
    std::ranges::stable_sort(all, {}, [&](const Channel& channel) {
      const Table::Column& its = table_.columns[channel.column];
      return its.exists() ? its.position : INT_MAX;
    });
    return all;
  }

  /// Whether the sensors have sigmas of their own. The case's serves for any that have none.
  bool check_sigmas() const {
    if (std::ranges::none_of(sensors_,
                             [](const SensorOptions& one) { return one.sigma.has_value(); }))
      return false;
    for (const SensorOptions& sensor : sensors_) {
      if (!sensor.sigma && !options_.sigma) {
        refuse("{} has no sigma, as other sensors do. Give it one, or give data.sigma as a number.",
               sensor.origin);
      }
      if (sensor.sigma) check_sigma(*sensor.sigma, [&] { return sensor.origin; });
    }
    return true;
  }

  void take_wide() {
    refuse_backwards(table_.file, times_, table_.lines);
    const bool has_sigma = check_sigmas();
    std::vector<Channel> all = channels();
    std::vector<int> repeats;
    for (std::size_t row = 0; row < table_.lines.size(); ++row) {
      if (!is_in_window(row) || (!times_.empty() && is_gap(times_[row]))) continue;
      if (defaults_.has_time && row > 0 && times_[row] == times_[row - 1])
        repeats.push_back(table_.lines[row]);
      for (Channel& channel : all) {
        const Table::Column& column = table_.columns[channel.column];
        if (!channel.fills && is_gap(column.values[row])) {
          if (channel.gaps++ == 0) channel.first_gap = table_.lines[row];
          continue;
        }
        if (channel.number < 0) {
          channel.number = static_cast<int>(data_.sensor_names.size());
          data_.sensor_names.push_back(excerpt(channel.sensor->name, longest_name));
          data_.source.sensor_columns.push_back(channel.column);
        }
        add(row, channel.point, column);
        data_.sensor.push_back(channel.number);
        if (has_sigma)
          data_.sigma.push_back(channel.sensor->sigma.value_or(options_.sigma.value_or(0)));
      }
    }
    warn_of_gaps(all);
    if (repeats.empty()) return;
    log_.warn(
        fmt::format("{}: the time stands still on line{} {}. If it has lost digits, as when a "
                    "spreadsheet drops "
                    "the seconds, save the table again with all of them.",
                    table_.file, repeats.size() == 1 ? "" : "s", some_of(repeats)));
  }

  void warn_of_gaps(const std::vector<Channel>& all) {
    Cells notes;
    for (const Channel& channel : all) {
      if (channel.gaps == 0) continue;
      data_.missing += channel.gaps;
      const std::string name = excerpt(channel.sensor->name);
      notes.push_back(channel.number < 0
                          ? "all of " + name
                          : fmt::format("{} of {} {} line {}", channel.gaps, name,
                                        channel.gaps == 1 ? "on" : "from", channel.first_gap));
    }
    if (notes.empty()) return;
    log_.warn(fmt::format("{}: {} missing reading{} left out ({}).", table_.file, data_.missing,
                          data_.missing == 1 ? "" : "s", some_of(notes)));
  }

  [[noreturn]] void refuse_empty() const {
    if (outside_ == 0) refuse("{}: no row has a reading.", table_.file);
    double first = infinity;
    double last = -infinity;
    for (const double t : times_) {
      first = std::fmin(first, t);
      last = std::fmax(last, t);
    }
    refuse("{} leaves no readings: the rows of {} run from t = {:.12g} to {:.12g}.",
           options_.window ? options_.window_origin : options_.start_origin, table_.file, first,
           last);
  }

  void check_sigma(double sigma, const auto& place) const {
    if (sigma > 0 || (!with_values_ && sigma == 0)) return;
    refuse("{}: sigma = {} is not positive. Give the noise's standard deviation.", place(), sigma);
  }

  void check_rows() const {
    for (std::size_t i = 0; i < data_.sigma.size(); ++i)
      check_sigma(data_.sigma[i], [&] { return fmt::format("{}:{}", data_.file, data_.lines[i]); });
    if (!defaults_.has_time || data_.times.empty()) return;
    const auto negative = std::ranges::find_if(data_.times, [](double t) { return t < 0; });
    if (negative != data_.times.end()) {
      refuse(
          "{}:{}: t = {} is negative. Count time from the initial state, at t = 0, or say with "
          "data.start when that is.",
          data_.file, data_.lines[negative - data_.times.begin()], *negative);
    }
    const auto [first, last] = std::ranges::minmax(data_.times);
    if (options_.is_plain() || options_.start || options_.window || table_.first_moment ||
        first == last || first < std::max(late_time, late_spans * (last - first)))
      return;
    refuse(
        "{}:{}: the times run from {} to {}, as if they counted from some date. Give data.start = "
        "{} if the experiment begins with them, or 0 if it began so long before. If they are days, "
        "as in a spreadsheet, also give data.time_scale = 86400.",
        data_.file, data_.lines[0], first, last, first);
  }

  void describe() const {
    const int sensors = std::ranges::max(data_.sensor) + 1;
    std::string words =
        fmt::format("{}: {} readings of {} sensor{}, on lines {} to {}", table_.file, data_.size(),
                    sensors, sensors == 1 ? "" : "s", data_.lines.front(), data_.lines.back());
    if (data_.source.clock) {
      const Table::Column& time = table_["t"];
      const auto [first, last] = std::ranges::minmax(data_.times);
      words += fmt::format("; t from {:.12g} to {:.12g} in column {}", first, last,
                           time.heading.empty() ? std::to_string(time.position + 1)
                                                : fmt::format("\"{}\"", excerpt(time.heading)));
      if (const std::string zero = data_.source.clock->describe(); !zero.empty())
        words += "; " + zero;
    }
    log_.say(words);
  }

  const DataDefaults& defaults_;
  const DataOptions& options_;
  int dim_;
  bool with_values_;
  Log& log_;
  std::vector<SensorOptions> sensors_;
  Table table_;
  Vector times_;     ///< of the table's rows, if it has times
  int outside_ = 0;  ///< how many rows the start and the window leave out
  Measurements data_;
};

}  // namespace

Measurements read_readings(const DataDefaults& defaults, int dim, bool with_values, Log& log) {
  return Harvest(defaults, dim, with_values, log).take();
}

}  // namespace eigenbayes::detail
