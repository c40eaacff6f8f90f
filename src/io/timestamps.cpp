#include "io/timestamps.hpp"

#define ONLY_C_LOCALE 1  // English months and AM and PM, in any letter case
// GCC cannot see that the library uses its seconds only once it has read them.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <date/date.h>
#pragma GCC diagnostic pop
#include <fmt/format.h>

#include <cmath>

#include "io/cells.hpp"

namespace eigenbayes::detail {
namespace {

using Fields = date::fields<std::chrono::nanoseconds>;

constexpr std::int64_t day = 86400;
constexpr double nanoseconds_a_second = 1e9;
/// %Y takes two digits too, which are never meant as a year of antiquity.
constexpr date::year earliest_year{1000};
constexpr std::string_view unix_pattern = "%s";

/// Dates, which a time of day may follow, and times without one. Dates with points have the day
/// first wherever they are the custom.
constexpr std::array usual_patterns{
    "%Y-%m-%d",      "%Y/%m/%d",      "%Y.%m.%d",  "%d.%m.%Y", "%d.%m.%y",       "%d/%m/%Y",
    "%m/%d/%Y",      "%d-%m-%Y",      "%m-%d-%Y",  "%d/%m/%y", "%m/%d/%y",       "%y/%m/%d",
    "%d-%m-%y",      "%m-%d-%y",      "%y-%m-%d",  "%d %b %Y", "%d-%b-%Y",       "%d-%b-%y",
    "%d/%b/%Y",      "%Y-%b-%d",      "%b %d, %Y", "%b %d %Y", "%a %b %d %T %Y", "%a, %d %b %Y",
    "%a, %b %d, %Y", "%Y%m%dT%H%M%S", "%5H:%M:%S", "%H:%M",    "%M:%S",          "%I:%M:%S %p",
    "%I:%M %p"};
constexpr std::array clock_patterns{"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H.%M.%S"};

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

/// Fractions of a second and zones are read wherever they are, so a pattern need not name them.
std::string without_extras(std::string pattern) {
  for (const char* extra : {".%f", ",%f", ":%f", "%z"}) pattern = replaced(pattern, extra, "");
  return std::string(trimmed(pattern));
}

/// With plain blanks, and a decimal point in the seconds where they have a comma, or a colon
/// before the milliseconds.
std::string plain(std::string_view cell) {
  std::string text = replaced(replaced(cell, "\u00A0", " "), "\u202F", " ");
  std::size_t mark = text.find(':');
  if (mark == std::string::npos) return text;
  mark += 3;
  if (mark < text.size() && text[mark] == ':') mark += 3;
  if (mark >= text.size()) return text;
  const auto digits =
      std::min(text.find_first_not_of("0123456789", mark + 1), text.size()) - mark - 1;
  if ((text[mark] == ',' && digits > 0) || (text[mark] == ':' && digits == 3)) text[mark] = '.';
  return text;
}

std::optional<Moment> from_unix_time(std::string_view text) {
  constexpr double latest = 1e11;  // the year 5138, so milliseconds do not pass for seconds
  const SpelledNumber number = read_number(text);
  if (number.kind != SpelledNumber::Kind::number || std::abs(number.value) > latest)
    return std::nullopt;
  const double whole = std::floor(number.value);
  // A double holds such a time to the microsecond.
  return Moment{std::llround(whole), 1000 * std::llround(1e6 * (number.value - whole)), true, 0};
}

}  // namespace

class TimestampReader::Parser : std::streambuf {
 public:
  std::optional<Moment> read(std::string_view text, const std::string& pattern) {
    if (pattern == unix_pattern) return from_unix_time(text);
    Fields fields;
    if (!take(text, pattern.c_str(), fields)) return std::nullopt;
    Moment moment{.has_date = fields.ymd.ok() && fields.ymd.year() >= earliest_year};
    if (moment.has_date) {
      moment.seconds = day * date::sys_days(fields.ymd).time_since_epoch().count();
    } else if (!fields.has_tod || fields.ymd.month().ok() || fields.ymd.day().ok()) {
      return std::nullopt;
    }
    if (fields.has_tod) return finish(moment, fields, text);
    if (text.empty()) return moment;
    const std::size_t clock = text.find_first_not_of("T ,_-");
    if (clock == 0 || clock == std::string_view::npos) return std::nullopt;
    for (const char* clock_pattern : clock_patterns) {
      std::string_view rest = text.substr(clock);
      if (!take(rest, clock_pattern, fields)) continue;
      if (const std::optional<Moment> whole = finish(moment, fields, rest)) return whole;
    }
    return std::nullopt;
  }

 private:
  /// Takes what the pattern matches off the front of `text`.
  bool take(std::string_view& text, const char* pattern, Fields& fields,
            std::chrono::minutes* zone = nullptr) {
    char* first = const_cast<char*>(text.data());
    setg(first, first, first + text.size());
    stream_.clear();
    fields = {};
    date::from_stream(stream_, pattern, fields, static_cast<std::string*>(nullptr), zone);
    text.remove_prefix(gptr() - first);
    return !stream_.fail();
  }

  /// Adds the time of day, and the zone, which is all that `rest` may hold.
  std::optional<Moment> finish(Moment moment, const Fields& fields, std::string_view rest) {
    using namespace std::chrono_literals;
    const auto& clock = fields.tod;
    // Loggers end a day with 24:00, and round up to the 60th second.
    if (clock.minutes() >= 60min || clock.seconds() > 60s ||
        (moment.has_date && clock.to_duration() > 24h))
      return std::nullopt;
    moment.seconds += (clock.hours() + clock.minutes() + clock.seconds()).count();
    moment.nanoseconds = clock.subseconds().count();
    rest = trimmed(rest);
    for (const std::string_view universal : {"Z", "UTC", "GMT"}) {
      if (!rest.starts_with(universal)) continue;
      rest.remove_prefix(universal.size());
      moment.zone = 0;
    }
    if (rest.empty()) return moment;
    if (rest[0] != '+' && rest[0] != '-') return std::nullopt;
    std::chrono::minutes zone{};
    Fields unused;
    const bool is_compact = rest.size() == std::string_view("+0100").size() && rest[2] != ':';
    if (!take(rest, is_compact ? "%z" : "%Ez", unused, &zone) || !rest.empty()) return std::nullopt;
    moment.zone = static_cast<int>(std::chrono::seconds(zone).count());
    return moment;
  }

  std::istream stream_{this};
};

std::string Moment::text() const {
  const std::int64_t days = has_date ? seconds / day - (seconds % day < 0 ? 1 : 0) : 0;
  const std::int64_t clock = seconds - days * day;
  std::string words;
  if (has_date) {
    const date::year_month_day ymd{date::sys_days(date::days(days))};
    words =
        fmt::format("{}-{:02}-{:02} ", int{ymd.year()}, unsigned{ymd.month()}, unsigned{ymd.day()});
  }
  words += fmt::format("{:02}:{:02}:{:02}", clock / 3600, clock / 60 % 60, clock % 60);
  if (nanoseconds > 0) words += fmt::format(".{:03}", nanoseconds / 1'000'000);
  if (zone) {
    words += fmt::format("{}{:02}:{:02}", *zone < 0 ? '-' : '+', std::abs(*zone) / 3600,
                         std::abs(*zone) / 60 % 60);
  }
  return words;
}

// One division, so that the result is the double that its decimal digits would give.
double seconds_between(const Moment& from, const Moment& to) {
  const std::int64_t whole =
      (to.seconds - to.zone.value_or(0)) - (from.seconds - from.zone.value_or(0));
  return (static_cast<double>(whole) * nanoseconds_a_second +
          static_cast<double>(to.nanoseconds - from.nanoseconds)) /
         nanoseconds_a_second;
}

bool is_clock_time(std::string_view text) {
  const std::size_t digits = text.find_first_not_of("0123456789");
  return (digits == 1 || digits == 2) && text[digits] == ':';
}

bool TimeFormat::has_date() const {
  return std::ranges::any_of(std::array{"%d", "%e", "%j", "%D", "%F", "%x", "%c"},
                             [&](const char* part) { return pattern.find(part) < pattern.size(); });
}

TimestampReader::TimestampReader(TimeFormat format)
    : format_(std::move(format)), parser_(std::make_unique<Parser>()) {}

TimestampReader::~TimestampReader() = default;

void TimestampReader::begin(std::string_view cell) {
  const auto consider = [&](const std::string& pattern) {
    if (const std::optional<Moment> moment = parser_->read(cell, pattern))
      ways_.push_back({pattern, *moment});
  };
  if (!format_.pattern.empty()) consider(without_extras(format_.pattern));
  if (ways_.empty() && (format_.pattern.empty() || format_.is_hint))
    std::ranges::for_each(usual_patterns, consider);
}

bool TimestampReader::add(std::string_view cell, int line) {
  const std::string text = plain(cell);
  if (ways_.empty()) begin(text);
  for (Way& way : ways_) {
    way.latest = parser_->read(text, way.pattern);
    if (way.latest && way.latest->zone.has_value() != way.first.zone.has_value())
      way.latest.reset();
  }
  const auto fails = [](const Way& way) { return !way.latest; };
  if (std::ranges::all_of(ways_, fails)) return false;
  std::erase_if(ways_, fails);
  for (auto way = ways_.begin(); way != ways_.end(); ++way) {
    way->seconds.push_back(seconds_between(way->first, *way->latest));
    for (auto other = way + 1; other != ways_.end(); ++other) {
      if (seconds_between(*way->latest, *other->latest) == 0 ||
          way->doubts.contains(other->pattern))
        continue;
      way->doubts[other->pattern] = {
          line, std::string(cell), {way->pattern, other->pattern}, {*way->latest, *other->latest}};
    }
  }
  return true;
}

std::optional<TimestampReader::Doubt> TimestampReader::doubt() const {
  for (const Way& other : ways_) {
    const auto found = ways_[0].doubts.find(other.pattern);
    if (found != ways_[0].doubts.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace eigenbayes::detail
