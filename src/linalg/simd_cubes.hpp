#pragma once

#include "linalg/simd.hpp"

// The stiffness of hexahedra times a batch, one axis at a time (sum factorisation).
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

template <int Side>
inline void conduct_cube(const Cubes& cubes, int cell, const double* a, const double* u,
                         double* result) {
  using Part = Pack<batch_width>;
  constexpr int size = CubeValues<Side>::size;
  const auto place = [&](int row) { return Offset{row} * cubes.count + cell; };
  CubeValues<Side> values;
  for (int i = 0; i < size; ++i)
    values.at[i] = Part::load(u + Offset{cubes.nodes[place(i)]} * batch_width);
  values.template along_all<false>(cubes.values);

  CubeValues<Side> slopes[3];
  slopes[0].template along<0, false>(cubes.slopes, values);
  slopes[1].template along<1, false>(cubes.slopes, values);
  slopes[2].template along<2, false>(cubes.slopes, values);
  for (int q = 0; q < size; ++q) {
    Part fluxes[3] = {};
    UNROLLED for (int k = 0; k < 3; ++k) {
      UNROLLED for (int l = 0; l < 3; ++l) {
        if (cubes.metric[k][l] != nullptr)
          fluxes[k].add(cubes.metric[k][l][place(q)], slopes[l].at[q]);
      }
    }
    const Part conductivity = Part::load(a + Offset{cubes.classes[place(q)]} * batch_width);
    UNROLLED for (int k = 0; k < 3; ++k) slopes[k].at[q] = fluxes[k] * conductivity;
  }
  values.template along<0, true>(cubes.slopes, slopes[0]);
  values.template along<1, true, true>(cubes.slopes, slopes[1]);
  values.template along<2, true, true>(cubes.slopes, slopes[2]);

  values.template along_all<true>(cubes.values);
  for (int i = 0; i < size; ++i) {
    double* const target = result + Offset{cubes.nodes[place(i)]} * batch_width;
    values.at[i].add(1.0, Part::load(target));
    values.at[i].store(target);
  }
}

inline void conduct_cubes(Cubes cubes, const double* a, const double* u, double* result) {
  with_constant<most_cube_side>(cubes.side, [&](auto side) {
    for (int cell = 0; cell < cubes.count; ++cell)
      conduct_cube<decltype(side)::value>(cubes, cell, a, u, result);
  });
}

}  // namespace
}  // namespace eigenbayes::detail
