#include "core/random.hpp"

#include <boost/random/normal_distribution.hpp>

namespace eigenbayes::detail {

namespace {

// Salmon, Moraes, Dror and Shaw (2011). Written out because conda-forge has no Random123.
std::array<std::uint64_t, 4> philox(std::array<std::uint64_t, 4> counter,
                                    std::array<std::uint64_t, 2> key) {
  __extension__ using Wide = unsigned __int128;
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const Wide first = Wide{0xD2E7470EE14C6C93U} * counter[0];
    const Wide second = Wide{0xCA5A826395121157U} * counter[2];
    counter = {static_cast<std::uint64_t>(second >> 64) ^ counter[1] ^ key[0],
               static_cast<std::uint64_t>(second),
               static_cast<std::uint64_t>(first >> 64) ^ counter[3] ^ key[1],
               static_cast<std::uint64_t>(first)};
    key = {key[0] + 0x9E3779B97F4A7C15U, key[1] + 0xBB67AE8584CAA73BU};
  }
  return counter;
}

}  // namespace

void Random::refill() {
  for (std::size_t at = 0; at < buffer_.size(); at += 4, ++counter_[0]) {
    const std::array<std::uint64_t, 4> bits = philox(counter_, key_);
    std::copy(bits.begin(), bits.end(), &buffer_[at]);
  }
  used_ = 0;
}

double Random::normal() {
  double value = 0;
  fill_normal({&value, 1});
  return value;
}

// Boost's ziggurat keeps no state between draws, which the standard library does not promise.
[[gnu::flatten]] void Random::fill_normal(std::span<double> values) {
  boost::random::normal_distribution<double> ziggurat;
  for (double& value : values) value = ziggurat(*this);
}

int Random::choose(std::span<const double> probabilities) {
  int k = 0;
  for (double left = uniform(); k + 1 < std::ssize(probabilities) && left > probabilities[k];)
    left -= probabilities[k++];
  return k;
}

Matrix standard_draws(std::uint64_t seed, Purpose purpose, int count, int dimension, int first) {
  Matrix draws(count, dimension);
  for (int i = 0; i < count; ++i) Random(seed, purpose, first + i).fill_normal(draws.row(i));
  return draws;
}

}  // namespace eigenbayes::detail
