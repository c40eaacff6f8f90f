#include "inference/sensor_search.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "inference/agreement.hpp"
#include "inference/candidate_gains.hpp"
#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// Gains within this share of the best count as equal, and the first candidate wins. So rounding,
/// which differs with the ranks, does not choose between symmetric places.
constexpr double tie = 1e-5;
/// An exchange must lower the variance by the first share, and a round of them by the second.
constexpr double least_exchange = 1e-5;
constexpr double least_round = 1e-3;
constexpr int most_rounds = 12;
/// Updates keep the absolute error of the gains, which are made anew once the variance has fallen
/// by this factor.
constexpr double fall_between_renewals = 1e3;

using Posteriors = std::vector<DesignPosterior>;

double total_variance(const Posteriors& posteriors) {
  double sum = 0;
  for (const DesignPosterior& posterior : posteriors) sum += posterior.variance();
  return sum;
}

}  // namespace

/// A set of sensors, with every candidate's gain given them.
class SensorSearch::Attempt {
 public:
  Attempt(const SensorSearch& search, Log& log)
      : search_(search),
        comm_(search.candidates_.comm),
        log_(log),
        is_taken_(search.local_.size()) {
    for (const LinearCandidates& model : search.models_) before_.push_back(model.posterior);
  }

  std::vector<int> positions() const {
    std::vector<int> all;
    all.reserve(sensors_.size());
    for (const Sensor& sensor : sensors_) all.push_back(sensor.position);
    return all;
  }

  /// Returns the variance that is left, summed over the models.
  double add_greedily(int count) {
    Posteriors posteriors = before_;
    double renewed_at = std::numeric_limits<double>::infinity();
    for (int k = 0; k < count; ++k) {
      log_.progress(fmt::format("placing: {} of {} sensors", k, count));
      log_.stopping_point();
      if (const double variance = agreed(comm_, total_variance(posteriors));
          fall_between_renewals * variance < renewed_at) {
        gains_.clear();
        for (std::size_t m = 0; m < posteriors.size(); ++m)
          gains_.emplace_back(search_.models_[m].rows, search_.models_[m].readings, posteriors[m]);
        renewed_at = variance;
      }
      const Sensor& sensor = sensors_.emplace_back(best());
      update(sensor, products(effects(sensor, posteriors)), 1);
      add(k, k + 1, posteriors);
    }
    return agreed(comm_, total_variance(posteriors));
  }

  void exchange_all(double variance) {
    for (round_ = 1; round_ <= most_rounds; ++round_) {
      gained_ = 0;
      exchange(0, static_cast<int>(sensors_.size()), before_);
      variance -= gained_;
      if (gained_ <= least_round * variance) return;
    }
  }

 private:
  struct Sensor {
    int position;
    std::vector<Matrix> readings;  ///< under each model
  };
  using Effects = std::vector<DesignPosterior::Effect>;

  Sensor best() const {
    const Partition& candidates = search_.candidates_;
    Vector gains(candidates.size());
    for (const CandidateGains& of_model : gains_) of_model.add_to(gains);
    double most = 0;
    for (int c = 0; c < candidates.size(); ++c) {
      gains[c] = is_taken_[candidates.positions[c]] ? -1 : std::fmax(gains[c], 0.0);
      most = std::max(most, gains[c]);
    }
    most = comm_.max(most);
    int first = candidates.total;
    for (int c = 0; c < candidates.size(); ++c) {
      if (gains[c] >= (1 - tie) * most) first = std::min(first, candidates.positions[c]);
    }
    first = static_cast<int>(comm_.min(first));
    return {first, search_.readings_of({&first, 1})};
  }

  static Effects effects(const Sensor& sensor, const Posteriors& without) {
    Effects all;
    for (std::size_t m = 0; m < without.size(); ++m)
      all.push_back(without[m].effect_of(sensor.readings[m]));
    return all;
  }

  std::vector<Matrix> products(const Effects& effects) const {
    std::vector<Matrix> all;
    all.reserve(gains_.size());
    for (std::size_t m = 0; m < gains_.size(); ++m) all.push_back(gains_[m].along(effects[m]));
    return all;
  }

  void update(const Sensor& sensor, const std::vector<Matrix>& products, double sign) {
    is_taken_[sensor.position] = sign > 0;
    for (std::size_t m = 0; m < gains_.size(); ++m) gains_[m].update(products[m], sign);
  }

  void add(int first, int end, Posteriors& posteriors) const {
    for (std::size_t m = 0; m < posteriors.size(); ++m) {
      const Matrix& one = sensors_[first].readings[m];
      Matrix rows((end - first) * one.rows(), one.cols());
      for (int k = first; k < end; ++k)
        copy(sensors_[k].readings[m], rows.view().row_range((k - first) * one.rows(), one.rows()));
      posteriors[m].add(rows);
    }
  }

  /// `others` has all the sensors outside this range. Taking a sharp sensor out of a posterior
  /// loses every digit, so the range is halved, and each half is added for the other's turn.
  void exchange(int first, int end, Posteriors others) {  // NOLINT(misc-no-recursion)
    if (end - first == 1) return exchange_one(first, others);
    const int middle = (first + end) / 2;
    Posteriors with_later = others;
    add(middle, end, with_later);
    exchange(first, middle, std::move(with_later));
    add(first, middle, others);
    exchange(middle, end, std::move(others));
  }

  void exchange_one(int number, const Posteriors& others) {
    log_.progress(
        fmt::format("exchanging: round {}, sensor {} of {}", round_, number + 1, sensors_.size()));
    log_.stopping_point();
    Sensor& sensor = sensors_[number];
    const Effects present = effects(sensor, others);
    std::vector<Matrix> along = products(present);
    update(sensor, along, -1);

    Sensor rival = best();
    const Effects offered = effects(rival, others);
    double advantage = 0;
    for (std::size_t m = 0; m < others.size(); ++m) advantage += offered[m].gain - present[m].gain;
    advantage = agreed(comm_, advantage > least_exchange * total_variance(others) ? advantage : 0);
    if (advantage > 0) {
      gained_ += advantage;
      sensor = std::move(rival);
      along = products(offered);
    }
    update(sensor, along, 1);
  }

  const SensorSearch& search_;
  const Comm& comm_;
  Log& log_;
  Posteriors before_;
  std::vector<CandidateGains> gains_;
  std::vector<Sensor> sensors_;
  std::vector<bool> is_taken_;
  int round_ = 0;
  double gained_ = 0;  ///< in this round
};

SensorSearch::SensorSearch(std::vector<LinearCandidates> models, Partition candidates)
    : models_(std::move(models)),
      candidates_(std::move(candidates)),
      local_(candidates_.total, -1) {
  for (int c = 0; c < candidates_.size(); ++c) local_[candidates_.positions[c]] = c;
}

std::vector<Matrix> SensorSearch::readings_of(std::span<const int> positions) const {
  std::vector<Matrix> all;
  for (const auto& [posterior, readings, rows] : models_) {
    Matrix& wanted = all.emplace_back(static_cast<int>(positions.size()) * readings, rows.cols());
    for (int k = 0; k < std::ssize(positions); ++k) {
      if (const int c = local_[positions[k]]; c >= 0)
        copy(rows.view().row_range(c * readings, readings),
             wanted.view().row_range(k * readings, readings));
    }
    candidates_.comm.sum_in_place(wanted.values());
  }
  return all;
}

std::vector<int> SensorSearch::choose(int count, Log& log) const {
  std::vector<int> chosen;
  {
    Attempt attempt(*this, log);
    attempt.exchange_all(attempt.add_greedily(count));
    chosen = attempt.positions();
  }
  // Their order is that of a greedy search among themselves.
  std::ranges::sort(chosen);
  std::vector<Matrix> readings = readings_of(chosen);
  std::vector<LinearCandidates> models;
  models.reserve(models_.size());
  for (std::size_t m = 0; m < models_.size(); ++m)
    models.push_back({models_[m].posterior, models_[m].readings, std::move(readings[m])});
  const SensorSearch among_them(std::move(models), Partition::whole(count));
  Attempt ordering(among_them, log);
  ordering.add_greedily(count);
  std::vector<int> ordered = ordering.positions();
  for (int& position : ordered) position = chosen[position];
  candidates_.comm.broadcast(ordered);
  return ordered;
}

Matrix SensorSearch::sds_of(const std::vector<std::vector<int>>& layouts, Log& log) const {
  const Comm& comm = candidates_.comm;
  Matrix sds(static_cast<int>(layouts.size()), static_cast<int>(layouts.at(0).size()) + 1);
  for (int first = 0; first < sds.rows(); first += comm.size()) {
    log.progress(fmt::format("comparing: {} of {} layouts", first, sds.rows()));
    log.stopping_point();
    std::vector<Matrix> mine;
    for (int k = first; k < std::min(first + comm.size(), sds.rows()); ++k) {
      std::vector<Matrix> readings = readings_of(layouts[k]);
      if (k == first + comm.rank()) mine = std::move(readings);
    }
    comm.together([&] {
      for (std::size_t m = 0; m < mine.size(); ++m) {
        std::vector<int> ends(sds.cols());
        for (int k = 0; k < sds.cols(); ++k) ends[k] = k * models_[m].readings;
        add_scaled(1.0 / static_cast<double>(mine.size()),
                   models_[m].posterior.variances_after(mine[m], ends),
                   sds.row(first + comm.rank()));
      }
    });
  }
  comm.sum_in_place(sds.values());
  for (double& value : sds.values()) value = std::sqrt(value);
  return sds;
}

}  // namespace eigenbayes::detail
