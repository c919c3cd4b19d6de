"""A small Gaussian process of the loss. It pools the noisy fold scores of neighbouring candidates."""

import numpy as np

FOLD_SHARE = 0.15  # the variance of a fold's own smooth surface, beside that of the common one
NOISES = (0.01, 0.04, 0.15, 0.5, 1.5)  # likewise for one score; the likeliest is used


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Matérn 5/2, on points that are already in units of each parameter's reach."""
    squared = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * np.einsum("ik,jk->ij", a, b)
    r = np.sqrt(5 * np.maximum(squared, 0))
    return (1 + r + r**2 / 3) * np.exp(-r)


class Surrogate:
    """A loss is the common surface, plus its fold's level and own surface, plus noise."""

    def __init__(self, points: np.ndarray, folds: np.ndarray, losses: np.ndarray) -> None:
        same = folds[:, None] == folds
        y = losses - (same * losses).sum(axis=1) / same.sum(axis=1)
        values, vectors = np.linalg.eigh(_kernel(points, points) * (1 + FOLD_SHARE * same) + 25 * same)
        turned = vectors.T @ y

        def scale(noise: float) -> float:
            return float(np.mean(turned**2 / (values + noise))) + 1e-30

        self._noise = min(NOISES, key=lambda n: len(y) * np.log(scale(n)) + np.log(values + n).sum())
        self._points, self._sd = points, scale(self._noise) ** 0.5
        self._root = vectors / np.sqrt(values + self._noise)
        self._turned = turned / np.sqrt(values + self._noise)

    def mean(self, points: np.ndarray) -> np.ndarray:
        return _kernel(points, self._points) @ (self._root @ self._turned)

    def promising(self, points: np.ndarray, regions: list[np.ndarray], daring: float) -> list[int]:
        """The point with the lowest optimistic loss in each region, a mask over the points. Each pick counts
        as seen, which spreads the batch."""
        seen = _kernel(points, self._points) @ self._root
        mean, variance = seen @ self._turned, 1 - (seen**2).sum(axis=1)
        picked: list[int] = []
        for region in regions[: len(points)]:
            bound = mean - daring * self._sd * np.sqrt(np.maximum(variance, 0))
            bound[picked] = np.inf
            if np.isfinite(bound[region]).any():
                bound[~region] = np.inf
            picked.append(i := int(bound.argmin()))
            told = (_kernel(points, points[[i]])[:, 0] - seen @ seen[i]) / np.sqrt(
                max(variance[i], 0) + self._noise / 2
            )
            seen, variance = np.column_stack([seen, told]), variance - told**2
        return picked
