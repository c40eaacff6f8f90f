"""The report's pixels, surfaces and slices, against bodies whose answers are known."""

import itertools

import h5py
import numpy as np
import pytest

import package  # noqa: F401
from eigenbayes.report import drawing, raster, results, shading, slices
from eigenbayes.report.mesh import Map, Mesh
from eigenbayes.report.surface import Surface

HEXAHEDRON = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0),
              (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
SLOPE = np.array([1, 3, -2])


def mesh_of(folder, solid, tetrahedra=False):
    """Unit cubes where `solid` is true, with a linear map and one that numbers the cells."""
    shape = np.array(solid.shape) + 1
    corners = np.argwhere(solid)[:, None] + HEXAHEDRON
    used, cells = np.unique(np.ravel_multi_index(corners.reshape(-1, 3).T, shape),
                            return_inverse=True)
    points, cells = np.transpose(np.unravel_index(used, shape)).astype(float), cells.reshape(-1, 8)
    if tetrahedra:
        ring = [1, 2, 3, 7, 4, 5, 1]
        cells = cells[:, [[0, a, b, 6] for a, b in itertools.pairwise(ring)]].reshape(-1, 4)
    with h5py.File(folder / "fields.hdf", "w") as file:
        for name, values in {"Points": points, "Connectivity": cells.ravel(),
                             "Types": np.zeros(len(cells)), "PointData/linear": points @ SLOPE,
                             "CellData/index": np.arange(len(cells))}.items():
            file[f"VTKHDF/{name}"] = values
    return Mesh(folder, results.Arrays(folder / "fields.hdf"), 3)


@pytest.fixture(params=[False, True], ids=["hexahedra", "tetrahedra"])
def tube(request, tmp_path):
    """3 by 3 by 2, with a square hole along z."""
    solid = np.ones((3, 3, 2), dtype=bool)
    solid[1, 1] = False
    return mesh_of(tmp_path, solid, request.param)


def volume_within(surface):
    """By the divergence theorem, which needs a closed surface that faces outwards."""
    return (surface.points[surface.triangles[:, 0]] * surface.normals()).sum() / 6


def test_a_surface_encloses_its_body(tube):
    surface = Surface.of(tube)
    assert volume_within(surface) == pytest.approx(16)
    assert np.linalg.norm(surface.normals(), axis=1).sum() / 2 == pytest.approx(2 * 8 + 2 * 16)
    ends = surface.points[surface.creases()]
    assert np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).sum() == pytest.approx(2 * 16 + 8 * 2)


# The second place is a corner of the hole on the top face, where every plane lies in a face.
@pytest.mark.parametrize("place, areas, outlines", [([1.3, 0.4, 0.7], [8, 6, 4], [16, 10, 12]),
                                                    ([1, 2, 2], [8, 6, 6], [16, 10, 10])])
def test_slices_have_the_bodys_area_outline_and_values(tube, place, areas, outlines):
    cuts = slices.slices_through(tube, np.array(place))
    assert [cut.area for cut in cuts] == pytest.approx(areas)
    assert [np.linalg.norm(cut.outline[:, 0] - cut.outline[:, 1], axis=1).sum()
            for cut in cuts] == pytest.approx(outlines)
    for cut in cuts:
        corners = np.insert(cut.corners, cut.normal, place[cut.normal], axis=2)
        np.testing.assert_allclose(cut.sample(tube["linear"]), (corners @ SLOPE).ravel(), atol=1e-5)
        cells = tube.points[tube.cells[cut.sample(tube["index"])]]
        assert (np.abs(corners.mean(axis=1) - cells.min(axis=1) - 0.5) < 0.5 + 1e-5).all()


def test_the_near_wall_hides_the_far_one(tube):
    surface = Surface.of(tube)
    view = shading.View(surface, np.array([0.1, -1, 0.1]))
    assert list(view.hides(np.array([[1.5, y, 1] for y in (0, 0.5, 2, 3)]))) == [False] + [True] * 3
    depths = view.image(Map(surface.points[:, 1], False))
    assert depths[len(depths) // 2, depths.shape[1] // 2] == pytest.approx(0)


def test_a_coarsened_surface_keeps_a_thin_plate(tmp_path):
    surface = Surface.of(mesh_of(tmp_path, np.ones((100, 60, 1), dtype=bool)))
    coarse = surface.coarsened(2000)
    assert 500 < len(coarse.triangles) <= 2000
    assert volume_within(coarse) == pytest.approx(6000, rel=0.01)
    np.testing.assert_array_equal(coarse.points, surface.points[coarse.nodes])


@pytest.mark.parametrize("cells", [[[0, 1, 2], [0, 3, 2]], [[0, 1, 2, 3]]])
def test_pixels_reproduce_a_linear_field(cells):
    points = np.array([[0, 0], [2, 0], [1, 1], [0, 1]])
    image = raster.Raster(points, np.array(cells)).of_nodes(points @ [1, 3])
    centres = (np.arange(raster.PIXELS) + 0.5) / raster.PIXELS
    x, y = np.meshgrid(2 * centres, centres)
    np.testing.assert_allclose(image, np.where(x + y < 2, x + 3 * y, np.nan))


def test_a_long_curve_keeps_its_outliers():
    curve = np.random.default_rng(0).normal(size=100_001)
    curve[[777, 99_999]] = 9, -9
    kept = drawing.outline(curve)
    assert {0, 777, 99_999, 100_000} <= set(kept)
    assert len(kept) <= drawing.MOST_CURVE_POINTS + 2
