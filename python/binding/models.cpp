// Priors, and the sampling of a model that is written in Python.
#include "common.hpp"

namespace eigenbayes::binding {
namespace {

/// Python's functions as a Problem's. Each call gets copies, which the user may keep or change.
class Model {
 public:
  Model(Call& call, std::size_t size, bool is_vectorized)
      : call_(call), size_(size), is_vectorized_(is_vectorized) {}

  void set_potential(const py::object& potential, const py::object& gradient,
                     Problem& problem) const;
  void set_forward(const py::object& forward, const py::object& gradient, Problem& problem) const;
  Quantity quantity(const std::string& name, py::handle function) const;

 private:
  Doubles argument(Values values, std::size_t width, bool as_rows) const {
    const auto rows = static_cast<py::ssize_t>(values.size() / width);
    Doubles array =
        as_rows ? Doubles({rows, static_cast<py::ssize_t>(width)}) : Doubles(std::ssize(values));
    std::ranges::copy(values, array.mutable_data());
    return array;
  }
  Doubles argument(Values u) const { return argument(u, size_, is_vectorized_); }
  std::size_t rows_in(Values u) const { return is_vectorized_ ? u.size() / size_ : 0; }

  Call& call_;
  std::size_t size_;
  bool is_vectorized_;
};

/// `rows` is 0 unless the function was given a batch.
void take(const py::handle& returned, std::string_view name, std::size_t rows,
          std::span<double> into) {
  if (PyFloat_Check(returned.ptr()) &&
      (into.size() == 1 || std::isnan(PyFloat_AS_DOUBLE(returned.ptr())))) {
    std::ranges::fill(into, PyFloat_AS_DOUBLE(returned.ptr()));
    return;
  }
  // NumPy would take None for NaN, and drop an imaginary part.
  const py::array array = returned.is_none() ? py::array() : py::array::ensure(returned);
  const bool is_real =
      array && !returned.is_none() &&
      std::string_view("fiub").find(array.dtype().kind()) != std::string_view::npos;
  const bool has_rows =
      rows <= 1 || (is_real && array.ndim() > 0 && std::cmp_equal(array.shape(0), rows));
  if (is_real && has_rows && std::cmp_equal(array.size(), into.size())) {
    std::ranges::copy(values_of(Doubles::ensure(array)), into.begin());
    return;
  }
  const std::string got = is_real ? "the shape " + py::str(array.attr("shape")).cast<std::string>()
                                  : py::repr(returned).cast<std::string>().substr(0, 80);
  const std::size_t each = into.size() / std::max<std::size_t>(rows, 1);
  throw InputError(std::string(name) + " returned " + got + ". It must return " +
                   std::to_string(each) + (each == 1 ? " real number" : " real numbers") +
                   (rows > 0 ? " for each of its " + std::to_string(rows) + " rows" : "") +
                   ", or NaN where the model fails.");
}

void Model::set_potential(const py::object& potential, const py::object& gradient,
                          Problem& problem) const {
  const bool gives_both = gradient.is(py::bool_(true));
  const auto plain = [this, &potential](Values u, std::span<double> values) {
    call_.in_python([&] { take(potential(argument(u)), "potential", rows_in(u), values); });
  };
  const auto both = [=, this, &potential, &gradient](Values u, std::span<double> values,
                                                     std::span<double> slopes) {
    if (!gives_both) plain(u, values);
    if (!gives_both &&
        std::ranges::none_of(values, [](double value) { return std::isfinite(value); }))
      return;
    call_.in_python([&] {
      if (!gives_both) return take(gradient(argument(u)), "gradient", rows_in(u), slopes);
      const py::object pair = potential(argument(u));
      if (!py::isinstance<py::tuple>(pair) || py::len(pair) != 2)
        throw InputError(
            "with gradient=True, potential must return a pair: its value and its gradient.");
      take(pair[py::int_(0)], "potential", rows_in(u), values);
      take(pair[py::int_(1)], "potential's gradient", rows_in(u), slopes);
    });
  };
  if (is_vectorized_) {
    if (!gives_both) problem.potentials = plain;
    if (!gradient.is_none()) problem.potentials_with_gradients = both;
    return;
  }
  const auto single = [](auto function) {
    return [function](Values u, auto... slopes) {
      double value = 0;
      function(u, std::span(&value, 1), slopes...);
      return value;
    };
  };
  if (!gives_both) problem.potential = single(plain);
  if (!gradient.is_none()) problem.potential_with_gradient = single(both);
}

void Model::set_forward(const py::object& forward, const py::object& gradient,
                        Problem& problem) const {
  problem.takes_batches = is_vectorized_;
  problem.forward = [this, &forward](Values u, std::span<double> readings) {
    call_.in_python([&] { take(forward(argument(u)), "forward", rows_in(u), readings); });
  };
  if (gradient.is_none()) return;
  problem.adjoint = [this, &gradient, count = problem.data.size()](Values u, Values weights,
                                                                   std::span<double> slopes) {
    call_.in_python([&] {
      take(gradient(argument(u), argument(weights, count, is_vectorized_)), "gradient", rows_in(u),
           slopes);
    });
  };
}

Quantity Model::quantity(const std::string& name, py::handle function) const {
  return {
      name, [this, function, label = "the quantity " + name](Values u) {
        double value = 0;
        call_.in_python([&] { take(function(argument(u, size_, false)), label, 0, {&value, 1}); });
        return value;
      }};
}

template <class T>
void read(const py::dict& given, const char* key, T& into) {
  into = given[key].cast<T>();
}

template <class Enum>
void read_choice(const py::dict& given, const char* key, std::optional<Enum>& into) {
  if (const auto number = given[key].cast<std::optional<int>>()) into = static_cast<Enum>(*number);
}

RunOptions read_options(const py::dict& given) {
  RunOptions options{.quiet = true, .all_draws = true};
  SamplerOptions& sampler = options.sampler;
  read_choice(given, "method", sampler.method);
  read_choice(given, "reference", sampler.reference);
  sampler.start = static_cast<Start>(given["start"].cast<int>());
  read(given, "chains", sampler.chains);
  read(given, "warmup", sampler.warmup);
  read(given, "steps", sampler.steps);
  read(given, "max_steps", sampler.max_steps);
  read(given, "thin", sampler.thin);
  read(given, "step", sampler.step);
  read(given, "ess", sampler.ess);
  read(given, "seed", options.seed);
  read(given, "level", options.level);
  read(given, "folder", options.folder);
  read(given, "overwrite", options.overwrite);
  read(given, "resume", options.resume);
  read(given, "checkpoint_seconds", options.checkpoint_seconds);
  options.communicator = communicator_of(given["comm"].cast<std::optional<int>>());
  return options;
}

std::vector<double> to_vector(const Doubles& array) {
  return {array.data(), array.data() + array.size()};
}

Result sample_model(const GaussianPrior& prior, const py::dict& model_given,
                    const py::dict& given) {
  Call call(given["progress"]);
  RunOptions options = read_options(given);
  options.hooks = call.hooks();
  Problem problem{.prior = prior,
                  .data = to_vector(model_given["data"].cast<Doubles>()),
                  .sigma = to_vector(model_given["sigma"].cast<Doubles>()),
                  .infer_sigma = model_given["infer_sigma"].cast<bool>()};
  const Model model(call, prior.mean.size(), model_given["vectorized"].cast<bool>());
  const py::object forward = model_given["forward"];
  const py::object potential = model_given["potential"];
  const py::object gradient = model_given["gradient"];
  if (!forward.is_none()) model.set_forward(forward, gradient, problem);
  if (!potential.is_none()) model.set_potential(potential, gradient, problem);
  for (const auto& [name, function] : model_given["quantities"].cast<py::dict>())
    problem.quantities.push_back(model.quantity(name.cast<std::string>(), function));
  return call.run([&] { return Result(sample(problem, options)); });
}

}  // namespace

void bind_models(py::module_& module) {
  py::class_<GaussianPrior>(module, "Prior")
      .def_readonly("dimension", &GaussianPrior::dimension)
      .def("apply", [](const GaussianPrior& prior, const Doubles& z) {
        std::vector<double> u(prior.mean.size());
        if (z.size() != prior.dimension)
          throw InputError("z needs one entry for each of the prior's coordinates.");
        prior.root(values_of(z), u);
        return to_numpy(std::move(u), {std::ssize(prior.mean)});
      });
  module.def("independent", [](const Doubles& mean, const Doubles& sd) {
    return GaussianPrior::independent(to_vector(mean), to_vector(sd));
  });
  module.def("from_covariance", [](const Doubles& mean, const Doubles& covariance) {
    return Call().run(
        [&] { return GaussianPrior::from_covariance(to_vector(mean), values_of(covariance)); });
  });
  module.def("matern", [](const Doubles& mean, const Doubles& points, double nu, double length,
                          double sd) {
    std::vector<std::array<double, 3>> places(points.shape(0));
    for (py::ssize_t i = 0; i < points.shape(0); ++i)
      std::copy_n(points.data(i), std::min<py::ssize_t>(points.shape(1), 3), places[i].begin());
    GaussianPrior prior = Call().run([&] { return GaussianPrior::matern(places, nu, length, sd); });
    prior.mean = to_vector(mean);
    return prior;
  });
  module.def("sample", sample_model);
}

}  // namespace eigenbayes::binding
