#include "problem/sensor_numbers.hpp"

#include <bit>

#include "core/checksum.hpp"

namespace eigenbayes::detail {

// A hash table of bare row numbers, since the nodes of a standard one would outweigh the readings
// where each has a point of its own.
std::vector<int> number_sensors(std::span<const Point> points, std::span<const double> labels) {
  using Key = std::array<std::uint64_t, 4>;
  const auto key_of = [&](std::size_t row) {
    const Point x = points[row] + Point{};  // which turns -0 into 0
    return std::bit_cast<Key>(std::array{x[0], x[1], x[2], labels.empty() ? 0 : labels[row]});
  };
  constexpr int vacant = -1;
  std::vector<int> first_rows(2 * points.size() + 1, vacant);
  std::vector<int> sensors(points.size());
  int count = 0;
  for (std::size_t row = 0; row < points.size(); ++row) {
    const Key key = key_of(row);
    std::size_t slot = checksum<std::uint64_t>(key) % first_rows.size();
    while (first_rows[slot] != vacant && key_of(first_rows[slot]) != key)
      slot = (slot + 1) % first_rows.size();
    if (first_rows[slot] == vacant) {
      first_rows[slot] = static_cast<int>(row);
      sensors[row] = count++;
    } else {
      sensors[row] = sensors[first_rows[slot]];
    }
  }
  return sensors;
}

}  // namespace eigenbayes::detail
