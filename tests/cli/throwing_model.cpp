// A user's program, without run_main, one of whose functions throws on one rank. Each rank writes
// what it caught to the file caught.RANK, and then samples a sound problem.
// usage: throwing_model potential|gradient|quantity|root|root_transposed RANK CALL [FOLDER]
#include <eigenbayes/eigenbayes.hpp>
#include <fstream>
#include <string>

namespace {

struct ModelError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using eigenbayes::Values;

/// Every function first gives its name to `called`.
eigenbayes::Problem problem(bool has_gradient, const std::function<void(const char*)>& called) {
  const auto identity = [called](const char* name) {
    return [called, name](Values from, std::span<double> to) {
      called(name);
      std::copy(from.begin(), from.end(), to.begin());
    };
  };
  eigenbayes::Problem result{.prior = {{0, 0}, 2, identity("root"), identity("root_transposed")},
                             .potential =
                                 [called](Values u) {
                                   called("potential");
                                   return u[0] * u[0] / 2;
                                 },
                             .quantities = {{"first", [called](Values u) {
                                               called("quantity");
                                               return u[0];
                                             }}}};
  if (!has_gradient) return result;
  result.potential_with_gradient = [called](Values u, std::span<double> gradient) {
    called("gradient");
    gradient[0] = u[0];
    return u[0] * u[0] / 2;
  };
  return result;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): the test sees that.
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const std::string faulty = argv[1];
  int calls_left = rank == std::stoi(argv[2]) ? std::stoi(argv[3]) : -1;
  const auto called = [&](const char* name) {
    if (name != faulty || calls_left <= 0) return;
    if (--calls_left == 0) throw ModelError("the solver broke");
  };
  eigenbayes::RunOptions options{.folder = argc > 4 ? argv[4] : "", .resume = true, .quiet = true};
  options.checkpoint_seconds = 0;
  options.sampler.steps = 1'000'000'000;  // so that a rank which is not told never ends

  std::ofstream caught("caught." + std::to_string(rank));
  try {
    eigenbayes::sample(problem(faulty != "potential", called), options);
  } catch (const ModelError& error) {
    caught << "ModelError: " << error.what();
  } catch (const eigenbayes::ComputeError& error) {
    caught << "ComputeError: " << error.what();
  }
  options.sampler.steps = 5000;
  eigenbayes::sample(problem(faulty != "potential", called), options);
  MPI_Finalize();
}
