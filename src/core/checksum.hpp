#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace eigenbayes::detail {

/// A hash of values at their positions in an array. It is a sum, so ranks can hash their parts in
/// any order and add them. It detects damage and change, not forgery. Stored files depend on it.
template <class T>
std::uint64_t checksum(std::span<const T> values, std::uint64_t first_position = 0) {
  static_assert(sizeof(T) <= sizeof(std::uint64_t));
  std::uint64_t sum = 0;
  for (const T& value : values) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(T));
    bits += ++first_position * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9U;
    sum += bits ^ bits >> 29;
  }
  return sum;
}

/// One hash of several sequences of plain data.
template <class... Sequences>
std::uint64_t fingerprint(const Sequences&... sequences) {
  std::uint64_t hash = 0;
  const auto add = [&](const auto& sequence) {
    const auto bytes = std::as_bytes(std::span(sequence));
    hash += checksum<std::byte>(bytes, hash) + 1;
  };
  (add(sequences), ...);
  return hash;
}

}  // namespace eigenbayes::detail
