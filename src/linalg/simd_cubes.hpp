#pragma once

#include "linalg/simd.hpp"

// Products on hexahedra and grids for a batch, one axis at a time (sum factorisation).
namespace eigenbayes::detail {
namespace {  // NOLINT(google-build-namespaces): see simd.hpp

/// A number for each column of the batch, at each node or point of one cell.
template <int Side>
struct CubeValues {
  static constexpr int size = Side * Side * Side;
  Pack<batch_width> at[size];

  /// Applies a matrix of one axis, or its transpose, to each line of `from` along that axis.
  template <int Axis, bool Transposed, bool Adds = false>
  void along(const double* matrix, const CubeValues& from) {
    constexpr int step = Axis == 0 ? 1 : Axis == 1 ? Side : Side * Side;
    double entries[Side][Side];
    UNROLLED for (int i = 0; i < Side; ++i) {
      UNROLLED for (int j = 0; j < Side; ++j) {
        entries[i][j] = matrix[Transposed ? j * Side + i : i * Side + j];
      }
    }
    for (int plane = 0; plane < size; plane += step * Side) {
      for (int first = plane; first < plane + step; ++first) {
        Pack<batch_width> line[Side];
        UNROLLED for (int j = 0; j < Side; ++j) line[j] = from.at[first + j * step];
        UNROLLED for (int i = 0; i < Side; ++i) {
          Pack<batch_width> sum = Adds ? at[first + i * step] : Pack<batch_width>{};
          UNROLLED for (int j = 0; j < Side; ++j) sum.add(entries[i][j], line[j]);
          at[first + i * step] = sum;
        }
      }
    }
  }

  template <bool Transposed>
  void along_all(const double* matrix) {
    along<0, Transposed>(matrix, *this);
    along<1, Transposed>(matrix, *this);
    along<2, Transposed>(matrix, *this);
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

  /// The reference gradient of u at each point.
  void differentiate(const double* u, Values (&slopes)[3]) const {
    Values values;
    for (int i = 0; i < Values::size; ++i) values.at[i] = Part::load(u + node(i));
    values.template along_all<false>(cubes.values);
    slopes[0].template along<0, false>(cubes.slopes, values);
    slopes[1].template along<1, false>(cubes.slopes, values);
    slopes[2].template along<2, false>(cubes.slopes, values);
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
    values.template along<0, true>(cubes.slopes, slopes[0]);
    values.template along<1, true, true>(cubes.slopes, slopes[1]);
    values.template along<2, true, true>(cubes.slopes, slopes[2]);
    values.template along_all<true>(cubes.values);
    for (int i = 0; i < Values::size; ++i) {
      values.at[i].add(1.0, Part::load(result + node(i)));
      values.at[i].store(result + node(i));
    }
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
  int cell;
};

template <class Visit>
inline void for_each_cube(const Cubes& cubes, const Visit& visit) {
  with_constant<most_cube_side>(cubes.side, [&](auto side) {
    for (int cell = 0; cell < cubes.count; ++cell) visit(Cube<decltype(side)::value>{cubes, cell});
  });
}

inline void conduct_cubes(Cubes cubes, const double* a, const double* u, double* result) {
  for_each_cube(cubes, [=](const auto& cube) { cube.conduct(a, u, result); });
}

inline void cube_energies(Cubes cubes, const double* v, const double* u, double* result) {
  for_each_cube(cubes, [=](const auto& cube) { cube.add_energies(v, u, result); });
}

template <int Lines, int Rows>
inline void turn_tile(const double* matrix, int size, Offset rest, const double* in, double* out) {
  using Part = Pack<batch_width>;
  Part sums[Lines][Rows] = {};
  for (int k = 0; k < size; ++k, in += rest * batch_width) {
    Part entries[Lines];
    UNROLLED for (int r = 0; r < Lines; ++r) entries[r] = Part::load(in + Offset{r} * batch_width);
    UNROLLED for (int i = 0; i < Rows; ++i) {
      UNROLLED for (int r = 0; r < Lines; ++r) sums[r][i].add(matrix[i * size + k], entries[r]);
    }
  }
  UNROLLED for (int r = 0; r < Lines; ++r) {
    UNROLLED for (int i = 0; i < Rows; ++i) sums[r][i].store(out +
                                                             (Offset{r} * size + i) * batch_width);
  }
}

inline void turn_grid(const double* matrix, int size, int rest, const double* in, double* out) {
  constexpr int lines = 3;  // their sums, and an entry of each, fill the registers
  constexpr int rows = 4;
  for (Offset r = 0; r < rest; r += lines) {
    with_constant<lines>(static_cast<int>(rest - r), [&](auto line_count) {
      for (int i = 0; i < size; i += rows) {
        with_constant<rows>(size - i, [&](auto row_count) {
          turn_tile<decltype(line_count)::value, decltype(row_count)::value>(
              matrix + Offset{i} * size, size, rest, in + r * batch_width,
              out + (r * size + i) * batch_width);
        });
      }
    });
  }
}

}  // namespace
}  // namespace eigenbayes::detail
