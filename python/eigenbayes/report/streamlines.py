"""Evenly spaced streamlines of a 2D flow, after Jobard and Lefer (1997)."""

import numpy as np

from .results import Array

# Lengths are in units of the picture's longer side.
STEP = 1 / 500  # about a pixel of the flow's images, so that no line leaps over a wall
MOST_STEPS = 900  # each way from a seed
SPACING = 0.055  # between a seed and the lines so far; a line ends at a third of that
CELLS_IN_SPACING = 6  # of the grid that records where lines are
KEPT_STEPS = 3  # one point in so many is drawn


def pixel_values(image: Array, shares: Array) -> Array:
    """At points given as complex shares of the image's sides. NaN outside it."""
    rows, columns = image.shape
    inside = (shares.real >= 0) & (shares.real < 1) & (shares.imag >= 0) & (shares.imag < 1)
    safe = np.where(inside, shares, 0)
    return np.where(inside, image[(safe.imag * rows).astype(int),
                                  (safe.real * columns).astype(int)], np.nan)


def follow(directions: Array, frame: Array, seeds: Array) -> Array:
    """A row of points for each seed, by the midpoint rule. They are NaN once a line has left the
    body, come to rest or closed."""
    def heading(at: Array) -> Array:
        return pixel_values(directions, at.real / frame[0] + 1j * at.imag / frame[1])

    paths = np.full((len(seeds), MOST_STEPS), np.nan, dtype=complex)
    alive, at, last = np.arange(len(seeds)), seeds, heading(seeds)
    for step in range(MOST_STEPS):
        paths[alive, step] = at
        move = heading(at + STEP / 2 * last)
        at = at + STEP * move
        ahead = heading(at)
        is_closed = (step > 10) & (np.abs(at - seeds[alive]) < 2 * STEP)
        goes_on = ((ahead * last.conj()).real > 0) & ~is_closed
        alive, at, last = alive[goes_on], at[goes_on], ahead[goes_on]
        if len(alive) == 0:
            break
    return paths


class Room:
    """How far each place is from the lines so far, in cells, as far as that matters."""

    def __init__(self, frame: Array) -> None:
        self._cell = SPACING / CELLS_IN_SPACING
        self._distance = np.full((frame / self._cell).astype(int) + 2 * CELLS_IN_SPACING + 2,
                                 np.inf)

    def _cells(self, points: Array) -> tuple[Array, Array]:
        x, y = ((part / self._cell).astype(int) + CELLS_IN_SPACING
                for part in (points.real, points.imag))
        return x, y

    def is_free(self, points: Array, share: float) -> Array:
        """Whether no line is within this share of the spacing."""
        return np.asarray(self._distance[self._cells(points)] >= share * CELLS_IN_SPACING)

    def take(self, line: Array) -> None:
        x, y = self._cells(line[::KEPT_STEPS, None, None])
        across = np.arange(-CELLS_IN_SPACING, CELLS_IN_SPACING + 1)
        np.minimum.at(self._distance, (x + across[:, None], y + across),
                      np.hypot(across[:, None], across))

    def free_start(self, path: Array) -> Array:
        path = path[np.isfinite(path)]
        return np.asarray(path[np.logical_and.accumulate(self.is_free(path, 1 / 3))])


def streamlines(u: Array, v: Array, spans: Array, frame: Array) -> list[Array]:
    """Rows of points downstream, from the lower left corner of the velocity's images.

    Those are NaN outside the body, cover `spans`, and will be drawn in the shape of `frame`.
    """
    frame = frame / frame.max()
    stretch = frame / spans
    velocity = u * stretch[0] + 1j * v * stretch[1]
    with np.errstate(invalid="ignore", divide="ignore"):
        directions = velocity / np.abs(velocity)
    x, y = ((np.arange(count) + 0.5) / count for count in np.ceil(2 * frame / SPACING))
    shares = (x + 1j * y[:, None]).ravel()
    shares = shares[np.isfinite(pixel_values(directions, shares))]
    seeds = shares.real * frame[0] + 1j * shares.imag * frame[1]
    ahead, behind = (follow(sign * directions, frame, seeds) for sign in (1, -1))
    lengths = np.isfinite(ahead).sum(axis=1) + np.isfinite(behind).sum(axis=1)
    room, lines = Room(frame), []
    for k in np.argsort(-lengths, kind="stable"):
        if not room.is_free(seeds[k:k + 1], 0.8)[0]:
            continue
        line = room.free_start(ahead[k])
        if len(line) > 10 and abs(line[-1] - line[0]) < 4 * STEP:
            line = np.append(line, line[0])
        else:
            line = np.concatenate([room.free_start(behind[k])[:0:-1], line])
        if len(line) * STEP > SPACING:
            room.take(line)
            line = np.append(line[:-1:KEPT_STEPS], line[-1])
            lines.append(np.column_stack([line.real, line.imag]) / stretch)
    return lines
