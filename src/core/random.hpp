#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/matrix.hpp"

namespace eigenbayes::detail {

/// What a stream is for. The values are part of every seeded result, so add new ones at the end.
enum class Purpose : std::uint8_t {
  krylov_start,
  eigenvector_sign,
  test_field,
  design,
  noise,
  prior_draw,
  posterior_draw,
  chain_start,
  chain_step,
  range_finder,
  remainder,
  true_field,
  mode_search,
  scout,
  mode_move,
};

/// A counter-based random stream (Philox 4x64). Its numbers depend on the four arguments alone,
/// never on the rank or on what was drawn before, so a checkpoint needs no generator state.
class Random {
 public:
  using result_type = std::uint64_t;

  Random(std::uint64_t seed, Purpose purpose, std::uint64_t stream = 0, std::uint64_t step = 0)
      : key_{seed, static_cast<std::uint64_t>(purpose)}, counter_{0, step, stream, 0} {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()() {
    if (used_ == buffer_.size()) refill();
    return buffer_[used_++];
  }

  /// Uniform on the open interval (0, 1).
  double uniform() { return (static_cast<double>((*this)() >> 12) + 0.5) * 0x1p-52; }
  double normal();
  void fill_normal(std::span<double> values);
  /// An index, with these probabilities.
  int choose(std::span<const double> probabilities);

 private:
  void refill();

  std::array<std::uint64_t, 2> key_;
  std::array<std::uint64_t, 4> counter_;
  std::array<std::uint64_t, 8> buffer_{};
  std::size_t used_ = buffer_.size();
};

/// The steps of a stream of Purpose::posterior_draw.
enum DrawPart : std::uint8_t {
  inside_draw,
  importance_draw,
  component_draw,
  outside_draw,
  remainder_draw
};
/// White noise takes a step for each cell, from this one on.
constexpr std::uint64_t first_cell_step = 16;

/// The seed of one replicate of a study. Replicate 0 has the case's own.
constexpr std::uint64_t replicate_seed(std::uint64_t seed, int replicate) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15U;  // spreads the seeds over 64 bits
  return seed + golden_ratio * replicate;
}

/// A row of standard normal numbers for each of `count` draws.
Matrix standard_draws(std::uint64_t seed, Purpose purpose, int count, int dimension, int first = 0);

}  // namespace eigenbayes::detail
