#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// What a timestamp says.
struct Moment {
  std::int64_t seconds = 0;  ///< since 1970 or, without a date, since midnight; as written
  std::int64_t nanoseconds = 0;
  bool has_date = false;
  std::optional<int> zone;  ///< seconds ahead of UTC

  /// As in ISO 8601, to the millisecond.
  std::string text() const;
};

double seconds_between(const Moment& from, const Moment& to);

/// Whether the text begins with a time of day, as "9:30" does.
bool is_clock_time(std::string_view text);

struct TimeFormat {
  std::string pattern;   ///< as for strptime; empty to try the usual ones
  bool is_hint = false;  ///< the usual ones are tried if it does not fit the first timestamp
  std::string key = "data.time_format";

  bool has_date() const;
};

/// Reads a column of timestamps in every way that fits all of them.
class TimestampReader {
 public:
  /// A timestamp that two patterns read differently.
  struct Doubt {
    int line;
    std::string cell;
    std::array<std::string, 2> patterns;
    std::array<Moment, 2> moments;
  };

  explicit TimestampReader(TimeFormat format);
  TimestampReader(const TimestampReader&) = delete;
  TimestampReader& operator=(const TimestampReader&) = delete;
  ~TimestampReader();

  /// False, and nothing changes, if the cell is no timestamp like those before it.
  bool add(std::string_view cell, int line);
  bool is_empty() const { return ways_.empty(); }

  // The rest need a timestamp to have been added.
  std::optional<Doubt> doubt() const;
  const Moment& first() const { return ways_[0].first; }
  const std::string& pattern() const { return ways_[0].pattern; }
  /// For each timestamp, since the first.
  const Vector& seconds() const { return ways_[0].seconds; }

 private:
  class Parser;
  struct Way {
    std::string pattern;
    Moment first;
    Vector seconds;
    std::optional<Moment> latest;
    std::map<std::string, Doubt> doubts;  ///< the first with each other pattern
  };

  void begin(std::string_view cell);

  TimeFormat format_;
  std::unique_ptr<Parser> parser_;
  std::vector<Way> ways_;
};

}  // namespace eigenbayes::detail
