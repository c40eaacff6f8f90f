// Noise with offsets and memory, against its covariance written out.

#include "inference/noise.hpp"

#include "support.hpp"

namespace eigenbayes::detail {
namespace {

/// Three sensors out of order. One is read twice at two times, and one only once.
NoiseModel uneven_model(double offset, double correlation_time) {
  return {.sigma = {1, 2, 0.5, 1, 3, 1, 0.7, 2, 1, 0.4},
          .sensor = {4, 0, 4, 4, 0, 2, 4, 0, 4, 0},
          .times = {2, 0.3, 1, 2, 0.2, 5, 0.5, 0.1, 1, 4},
          .offset = offset,
          .correlation_time = correlation_time};
}

Matrix covariance_of(const NoiseModel& model) {
  const int size = static_cast<int>(model.sigma.size());
  std::vector<int> repeat(size);
  Matrix covariance(size, size);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < i; ++j)
      repeat[i] += model.sensor[i] == model.sensor[j] && model.times[i] == model.times[j] ? 1 : 0;
    for (int j = 0; j <= i; ++j) {
      if (model.sensor[i] != model.sensor[j]) continue;
      const double apart = std::abs(model.times[i] - model.times[j]);
      const double correlation = i == j ? 1
                                 : repeat[i] != repeat[j]
                                     ? 0
                                     : std::exp(-apart / model.correlation_time_of(i));
      covariance(i, j) =
          model.sigma[i] * model.sigma[j] * correlation + std::pow(model.offset_of(i), 2);
    }
  }
  mirror_lower(covariance);
  return covariance;
}

std::vector<NoiseModel> all_models() {
  NoiseModel sorted = uneven_model(0.8, 0.6);
  sorted.times = {0, 0, 1, 1, 1, 1, 2, 2, 3, 3};
  NoiseModel of_tables = uneven_model(1.5, 0.7);
  const std::array<NoiseModel::Own, 5> by_sensor{{{0.4, 0.3, false}, {}, {0, 0, false}, {}, {1.5}}};
  for (const int sensor : of_tables.sensor) of_tables.own.push_back(by_sensor[sensor]);
  return {of_tables,
          uneven_model(0, 0),
          uneven_model(1.5, 0),
          uneven_model(0, 0.7),
          uneven_model(1.5, 0.7),
          sorted};
}

TEST(Noise, FactorsTheCovariance) {
  for (const NoiseModel& model : all_models()) {
    const Noise noise(model);
    const Matrix identity = Matrix::identity(noise.size());
    Matrix covariance = covariance_of(model);
    Matrix root = identity;
    noise.colour(root);
    EXPECT_LT(largest_difference(gram(transposed(root)).values(), covariance.values()), 1e-13);
    noise.whiten(root);
    EXPECT_LT(largest_difference(root.values(), identity.values()), 1e-13);

    Matrix whitening = identity;
    Matrix transpose = identity;
    noise.whiten(whitening);
    noise.whiten_transposed(transpose);
    EXPECT_LT(largest_difference(transposed(whitening).values(), transpose.values()), 1e-13);

    EXPECT_TRUE(cholesky(covariance));
    double log_determinant = 0;
    for (int i = 0; i < noise.size(); ++i) log_determinant += 2 * std::log(covariance(i, i));
    EXPECT_NEAR(noise.log_determinant(), log_determinant, 1e-12);
  }
}

// The offsets' posterior mean is offset^2 times each sensor's sum of C^-1 r.
TEST(Noise, EstimatesOffsetsAndInnovations) {
  for (NoiseModel model : all_models()) {
    const Noise noise(model);
    const Vector residuals = random_matrix(noise.size(), 1, 1).column(0);
    const Vector weights = product(inverse(covariance_of(model)), residuals);
    Vector offsets(noise.size());
    for (int i = 0; i < noise.size(); ++i) {
      for (int j = 0; j < noise.size(); ++j)
        offsets[i] +=
            model.sensor[i] == model.sensor[j] ? std::pow(model.offset_of(i), 2) * weights[j] : 0;
    }
    EXPECT_LT(largest_difference(noise.offsets(residuals), offsets), 1e-12);

    Vector innovations = combine(residuals, -1, offsets);
    model.offset = 0;
    for (NoiseModel::Own& own : model.own) own.offset = 0;
    Noise(model).whiten(as_writable_column(innovations));
    EXPECT_LT(largest_difference(noise.innovations(residuals), innovations), 1e-12);
  }
}

// The information is tr(C^-1 dC C^-1 dC) / 2, here with central differences of C.
TEST(Noise, KnowsItsFisherInformation) {
  constexpr double step = 1e-5;
  for (const NoiseModel& model : all_models()) {
    std::array<Matrix, 2> changes;
    for (int k = 0; k < 2; ++k) {
      Matrix slope(static_cast<int>(model.sigma.size()), static_cast<int>(model.sigma.size()));
      for (const double side : {step, -step}) {
        NoiseModel shifted = model;
        shifted.scale_sigma(std::exp(k == 0 ? side : 0));
        shifted.correlation_time *= std::exp(k == 1 ? side : 0);
        add_scaled(0.5 / side, covariance_of(shifted).values(), slope.values());
      }
      changes[k] = product(inverse(covariance_of(model)), slope);
    }
    const Matrix information = Noise(model).information();
    for (int a = 0; a < 2; ++a) {
      for (int b = 0; b < 2; ++b) {
        EXPECT_NEAR(information(a, b),
                    dot(changes[a].values(), transposed(changes[b]).values()) / 2, 1e-7);
      }
    }
  }
}

}  // namespace
}  // namespace eigenbayes::detail
