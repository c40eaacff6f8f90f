#pragma once

#include <mpi.h>

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "eigenbayes/errors.hpp"
#include "eigenbayes/estimate.hpp"
#include "eigenbayes/sampler_options.hpp"

// Parallel function-space MCMC for your own model. See docs/api.md.
namespace eigenbayes {

namespace detail {
struct Findings;
}

using Values = std::span<const double>;

/// The unknown is u = mean + L z, for `dimension` standard normal numbers z.
struct GaussianPrior {
  std::vector<double> mean;
  int dimension = 0;
  /// Writes L z.
  std::function<void(Values z, std::span<double> u)> root;
  /// Writes L' u. It is needed only with a gradient.
  std::function<void(Values u, std::span<double> z)> root_transposed;

  static GaussianPrior independent(std::vector<double> mean, std::vector<double> sd);
  /// `covariance` is a positive semi-definite matrix, row after row.
  static GaussianPrior from_covariance(std::vector<double> mean, Values covariance);
  /// The case files' Matérn field at some points, with mean zero. Unused coordinates are zero.
  static GaussianPrior matern(const std::vector<std::array<double, 3>>& points, double nu,
                              double length, double sd = 1);
};

/// A number whose posterior is wanted.
struct Quantity {
  std::string name;
  std::function<double(Values u)> value;
};

/// The posterior is exp(-potential(u)) times the prior. A potential that is not finite marks a
/// failed solve, which is rejected and counted. Each rank calls the functions for its own chains.
struct Problem {
  GaussianPrior prior;
  std::function<double(Values u)> potential;
  /// Optional: returns the potential and writes its gradient. It may stand in for `potential`.
  std::function<double(Values u, std::span<double> gradient)> potential_with_gradient;
  std::vector<Quantity> quantities;

  /// The same two for vectorised code, which gets several u one after another: up to one for each
  /// of a rank's chains.
  std::function<void(Values u, std::span<double> potentials)> potentials;
  std::function<void(Values u, std::span<double> potentials, std::span<double> gradients)>
      potentials_with_gradients;

  /// In place of a potential: data = forward(u) + independent normal noise.
  std::function<void(Values u, std::span<double> readings)> forward;
  /// Optional: writes the gradient in u of the sum of the readings times these weights.
  std::function<void(Values u, Values weights, std::span<double> gradient)> adjoint;
  std::vector<double> data;
  std::vector<double> sigma;   ///< the noise's sd: one for all readings, or one for each
  bool infer_sigma = false;    ///< a factor on those, or sigma itself if none is given
  bool takes_batches = false;  ///< whether `forward` and `adjoint` take several u at once
};

/// How a long call keeps in touch with its caller.
struct Hooks {
  /// Gets a line every few seconds, and in the end one for each warning, on the first rank.
  std::function<void(std::string_view line)> progress;
  /// Is asked often. Once it says yes on any rank, the call saves what it can and throws
  /// Interrupted.
  std::function<bool()> stop_requested;
};

struct RunOptions {
  SamplerOptions sampler;
  std::uint64_t seed = 0;
  double level = 0.95;
  /// Receives summary.json, chains.nc and result.h5. If it is empty, no file is written.
  std::filesystem::path folder;
  bool overwrite = false;
  /// Continues from the folder's checkpoint, if it has one. While a folder is in use, SIGTERM,
  /// SIGINT and SIGUSR1 save the chains and end in Interrupted.
  bool resume = false;
  double checkpoint_seconds = 60;
  bool quiet = false;
  MPI_Comm communicator = MPI_COMM_WORLD;
  /// Keeps draws of all of u, and not of its first 100 entries alone. A forward map implies it.
  bool all_draws = false;
  Hooks hooks;
};

struct Posterior {
  SamplerReport sampler;
  std::vector<Estimate> quantities;
  std::vector<double> mean;  ///< of u
  std::vector<double> sd;
  std::vector<std::string> warnings;
  std::optional<Estimate> sigma;  ///< if it was inferred
  std::optional<double> misfit;   ///< of a forward map: the mean square of the residuals over sigma
  std::shared_ptr<detail::Findings> findings;  ///< the draws and all else, for a Result of case.hpp
};

/// Runs chains on all ranks of the communicator, each of which gets the result. It starts MPI if
/// that is not running. Throws InputError, ComputeError or Interrupted on every rank. If one of the
/// problem's functions throws, that rank gets its exception back, and the others one of those
/// three.
Posterior sample(const Problem& problem, const RunOptions& options = {});

/// Runs a program's work between the start and end of MPI. An exception becomes one message and
/// the exit status of the command line, and never leaves a rank waiting.
int run_main(const std::function<int()>& work);

}  // namespace eigenbayes
