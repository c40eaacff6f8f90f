#include "problem/clock.hpp"

#include <cfloat>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

const char* kind_of(const std::optional<Moment>& moment) {
  if (!moment) return "plain numbers";
  if (!moment->has_date) return "times without a date";
  return moment->zone ? "dates with a time zone" : "dates without a time zone";
}

/// A start without a zone is in that of the table's first row.
Moment read_start(const std::string& text, const Table& table, const std::string& origin) {
  const std::string shown = fmt::format("{} = \"{}\"", origin, excerpt(text));
  if (!table.first_moment) {
    refuse("{} is not a number, as the times of {} are. Give the number that is t = 0.", shown,
           table.file);
  }
  const Moment& first = *table.first_moment;
  TimestampReader reader({.pattern = table.time_pattern, .is_hint = true});
  const bool is_read = reader.add(text, 0) && !reader.doubt();
  Moment start = is_read ? reader.first() : Moment();
  if (!start.zone) start.zone = first.zone;
  if (!is_read || start.has_date != first.has_date || (start.zone && !first.zone)) {
    refuse("{} is not like the times of {}, which are {}. Write it as in \"{}\".", shown,
           table.file, kind_of(first), first.text());
  }
  return start;
}

/// Takes off the rounding of large times too, so that 1700000000.1 less 1700000000 is 0.1.
void subtract(Vector& times, double shift) {
  if (shift == 0) return;
  double largest = std::abs(shift);
  for (const double time : times) largest = std::fmax(largest, std::abs(time));
  constexpr double most_digits = 22;  // up to which a power of ten is exact
  const double digits = std::floor(-std::log10(2 * DBL_EPSILON * largest));
  const double scale = std::pow(10, std::min(digits, most_digits));
  for (double& time : times)
    time = digits < 0 || digits > most_digits ? time - shift
                                              : std::round((time - shift) * scale) / scale + 0.0;
}

}  // namespace

void request_time(TableRequest& request, bool is_required, const std::optional<ColumnLabel>& time,
                  const std::optional<ColumnLabel>& date) {
  using Kind = WantedColumn::Kind;
  request.columns.push_back({.name = "t",
                             .kind = Kind::time,
                             .is_required = is_required || time,
                             .label = time,
                             .aliases = {"time", "timestamp", "time stamp", "datetime", "date time",
                                         "date_time", "date"}});
  request.columns.push_back({"date", Kind::date, date.has_value(), date});
}

Clock::Clock(const Table& table, const DataOptions& data)
    : file_(table.file), reference_(table.first_moment), scale_(data.time_scale.value_or(1)) {
  // Such a factor was meant for a column of minutes or days.
  if (reference_ && scale_ > 1) {
    refuse(
        "{}: its times are timestamps, which count in seconds. Remove data.time_scale, or for a "
        "model in days give \"1/86400\".",
        file_);
  }
  if (const auto* text = data.start ? std::get_if<std::string>(&*data.start) : nullptr) {
    reference_ = read_start(*text, table, data.start_origin);
    return;
  }
  if (reference_) {
    for (const double time : table["t"].values) shift_ = std::fmin(shift_, time);
  }
  if (data.start) shift_ += std::get<double>(*data.start);
}

Vector Clock::times(const Table& table) const {
  Vector times = table["t"].values;
  if (!table.first_moment) {
    subtract(times, reference_ ? 0 : shift_);
    for (double& time : times) time *= scale_;
    return times;
  }
  if (std::string_view(kind_of(reference_)) != kind_of(table.first_moment)) {
    refuse("{}:{}: its times are {}, and those of {} are {}. Write both in one way.", table.file,
           table.lines[0], kind_of(table.first_moment), file_, kind_of(reference_));
  }
  subtract(times, seconds_between(*table.first_moment, *reference_) + shift_);
  for (double& time : times) time *= scale_;
  return times;
}

std::string Clock::describe() const {
  if (!reference_) return shift_ == 0 ? "" : fmt::format("t = 0 is at {}", shift_);
  if (shift_ == 0) return "t = 0 is " + reference_->text();
  return fmt::format("t = 0 is {} s {} {}", std::abs(shift_), shift_ < 0 ? "before" : "after",
                     reference_->text());
}

void refuse_backwards(const std::string& file, std::span<const double> times,
                      std::span<const int> lines, std::span<const int> groups) {
  std::vector<int> previous(groups.empty() ? 1 : std::ranges::max(groups) + 1, -1);
  for (int row = 0; row < std::ssize(times); ++row) {
    if (std::isnan(times[row])) continue;
    const int above = std::exchange(previous[groups.empty() ? 0 : groups[row]], row);
    if (above < 0 || times[row] >= times[above]) continue;
    refuse(
        "{}:{}: the clock runs backwards, by {:.9g} since line {}. Put the rows in order of time. "
        "If the clock passed midnight or left summer time, add the date or the offset from UTC.",
        file, lines[row], times[above] - times[row], lines[above]);
  }
}

}  // namespace eigenbayes::detail
