#pragma once

#include "linalg/simd.hpp"

// Products on hexahedra for a batch, one axis at a time (sum factorisation).
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

/// A matrix of one axis, or its transpose. Nodes and points lie symmetrically, so it takes the even
/// and the odd part of a line separately, at half the cost. That of the slopes exchanges the two.
template <int Side, bool IsSlope>
struct AxisMatrix {
  static constexpr int pairs = Side / 2;
  static constexpr int half = Side - pairs;
  using Part = Pack<batch_width>;

  AxisMatrix(const double* matrix, bool transposed) {
    const auto entry = [=](int i, int j) {
      return matrix[transposed ? j * Side + i : i * Side + j];
    };
    for (int i = 0; i < half; ++i) {
      for (int j = 0; j < half; ++j) {
        of_even[i][j] = (entry(i, j) + entry(i, Side - 1 - j)) / (j < pairs ? 2 : 4);
        of_odd[i][j] = (entry(i, j) - entry(i, Side - 1 - j)) / 2;
      }
    }
  }

  /// For a line whose entries are `Step` apart.
  template <Offset Step, bool Adds>
  [[gnu::always_inline]] void apply(const Part* from, Part* to) const {
    Part even[half];
    Part odd[half];
    UNROLLED for (int j = 0; j < half; ++j) {
      even[j] = from[j * Step] + from[(Side - 1 - j) * Step];
      odd[j] = from[j * Step] - from[(Side - 1 - j) * Step];
    }
    const auto put = [=](int i, const Part& value) {
      to[i * Step] = Adds ? to[i * Step] + value : value;
    };
    UNROLLED for (int i = 0; i < half; ++i) {
      Part first = even[0] * of_even[i][0];
      Part second = odd[0] * of_odd[i][0];
      UNROLLED for (int j = 1; j < half; ++j) first.add(of_even[i][j], even[j]);
      UNROLLED for (int j = 1; j < pairs; ++j) second.add(of_odd[i][j], odd[j]);
      put(i, first + second);
      if (i < pairs) put(Side - 1 - i, IsSlope ? second - first : first - second);
    }
  }

  double of_even[half][half];
  double of_odd[half][half];
};

template <int Side>
struct AxisMatrices {
  AxisMatrices(const Cubes& cubes, bool transposed)
      : values(cubes.values, transposed), slopes(cubes.slopes, transposed) {}

  AxisMatrix<Side, false> values;
  AxisMatrix<Side, true> slopes;
};

/// A number for each column of the batch, at each node or point of one cell.
template <int Side>
struct CubeValues {
  static constexpr int size = Side * Side * Side;
  Pack<batch_width> at[size];

  /// Applies a matrix to each line of `from` along one axis.
  template <int Axis, bool Adds = false, class Matrix>
  void along(const Matrix matrix, const CubeValues& from) {
    constexpr int step = Axis == 0 ? 1 : Axis == 1 ? Side : Side * Side;
    for (int plane = 0; plane < size; plane += step * Side) {
      for (int first = plane; first < plane + step; ++first)
        matrix.template apply<step, Adds>(from.at + first, at + first);
    }
  }

  void along_all(const AxisMatrix<Side, false>& matrix) {
    along<0>(matrix, *this);
    along<1>(matrix, *this);
    along<2>(matrix, *this);
  }
};

/// One cell of some Cubes.
template <int Side>
struct Cube {
  using Part = Pack<batch_width>;
  using Values = CubeValues<Side>;

  Offset place(int row) const { return Offset{cell} * Values::size + row; }
  Offset node(int i) const { return Offset{cubes.nodes[place(i)]} * batch_width; }
  Offset site(int q) const { return Offset{cubes.classes[place(q)]} * batch_width; }

  /// Sets the values of u at the points.
  void interpolate(const double* u, Values& values) const {
    for (int i = 0; i < Values::size; ++i) values.at[i] = Part::load(u + node(i));
    values.along_all(plain.values);
  }

  /// Adds the transpose of that to the result, and spoils the values.
  void spread(Values& values, double* result) const {
    values.along_all(transposed.values);
    for (int i = 0; i < Values::size; ++i)
      (values.at[i] + Part::load(result + node(i))).store(result + node(i));
  }

  /// The reference gradient of u at each point.
  void differentiate(const double* u, Values (&slopes)[3]) const {
    Values values;
    interpolate(u, values);
    slopes[0].template along<0>(plain.slopes, values);
    slopes[1].template along<1>(plain.slopes, values);
    slopes[2].template along<2>(plain.slopes, values);
  }

  /// The metric times that gradient, along axis k at point q.
  [[gnu::always_inline]] Part flux(const Values (&slopes)[3], int k, int q) const {
    Part sum{};
    UNROLLED for (int l = 0; l < 3; ++l) {
      if (cubes.metric[k][l] != nullptr) sum.add(cubes.metric[k][l][place(q)], slopes[l].at[q]);
    }
    return sum;
  }

  void conduct(const double* a, const double* u, double* result) const {
    Values slopes[3];
    differentiate(u, slopes);
    for (int q = 0; q < Values::size; ++q) {
      const Part fluxes[3] = {flux(slopes, 0, q), flux(slopes, 1, q), flux(slopes, 2, q)};
      const Part conductivity = Part::load(a + site(q));
      UNROLLED for (int k = 0; k < 3; ++k) slopes[k].at[q] = fluxes[k] * conductivity;
    }
    Values values;
    values.template along<0>(transposed.slopes, slopes[0]);
    values.template along<1, true>(transposed.slopes, slopes[1]);
    values.template along<2, true>(transposed.slopes, slopes[2]);
    spread(values, result);
  }

  void add_energies(const double* v, const double* u, double* result) const {
    Values of_v[3];
    Values of_u[3];
    differentiate(v, of_v);
    differentiate(u, of_u);
    for (int q = 0; q < Values::size; ++q) {
      Part sum = Part::load(result + site(q));
      UNROLLED for (int k = 0; k < 3; ++k) sum.add(of_v[k].at[q], flux(of_u, k, q));
      sum.store(result + site(q));
    }
  }

  const Cubes& cubes;
  const AxisMatrices<Side> plain{cubes, false};
  const AxisMatrices<Side> transposed{cubes, true};
  int cell = 0;
};

template <class Visit>
inline void for_each_cube(const Cubes& cubes, const Visit& visit) {
  with_constant<most_cube_side>(cubes.side, [&](auto side) {
    for (Cube<decltype(side)::value> cube{cubes}; cube.cell < cubes.count; ++cube.cell) visit(cube);
  });
}

inline void conduct_cubes(Cubes cubes, const double* a, const double* u, double* result) {
  for_each_cube(cubes, [=](const auto& cube) { cube.conduct(a, u, result); });
}

inline void cube_energies(Cubes cubes, const double* v, const double* u, double* result) {
  for_each_cube(cubes, [=](const auto& cube) { cube.add_energies(v, u, result); });
}

inline void interpolate_cubes(Cubes cubes, const double* u, double* result) {
  for_each_cube(cubes, [=]<int Side>(const Cube<Side>& cube) {
    CubeValues<Side> values;
    cube.interpolate(u, values);
    for (int q = 0; q < CubeValues<Side>::size; ++q)
      values.at[q].store(result + cube.place(q) * batch_width);
  });
}

inline void spread_cubes(Cubes cubes, const double* weights, double* result) {
  for_each_cube(cubes, [=]<int Side>(const Cube<Side>& cube) {
    CubeValues<Side> values;
    for (int q = 0; q < CubeValues<Side>::size; ++q)
      values.at[q] = Pack<batch_width>::load(weights + cube.place(q) * batch_width);
    cube.spread(values, result);
  });
}

}  // namespace
}  // namespace eigenbayes::detail
