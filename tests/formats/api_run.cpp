// The program that made the stored folder `api`. It samples into a folder, or continues there.
// usage: api_run FOLDER STEPS
#include <cmath>
#include <eigenbayes/eigenbayes.hpp>
#include <string>

namespace {

/// One reading of u0 + exp(u1).
double misfit(eigenbayes::Values u, std::span<double> gradient) {
  constexpr double reading = 2;
  constexpr double sigma = 0.5;
  const double residual = (u[0] + std::exp(u[1]) - reading) / sigma;
  gradient[0] = residual / sigma;
  gradient[1] = residual / sigma * std::exp(u[1]);
  return residual * residual / 2;
}

}  // namespace

int main(int argc, char** argv) {
  return eigenbayes::run_main([&] {
    if (argc != 3) throw eigenbayes::InputError("usage: api_run FOLDER STEPS");
    const eigenbayes::Problem problem{
        .prior = eigenbayes::GaussianPrior::independent({0, 0, 1}, {1, 0.5, 2}),
        .potential_with_gradient = misfit,
        .quantities = {{"sum", [](eigenbayes::Values u) { return u[0] + u[1] + u[2]; }}}};
    eigenbayes::RunOptions options{.folder = argv[1], .resume = true};
    options.sampler.chains = 2;
    options.sampler.steps = std::stoi(argv[2]);
    eigenbayes::sample(problem, options);
    return 0;
  });
}
