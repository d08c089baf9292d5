"""`rcov.spd` and `rcov.grassmann`, in float64, through the public functions."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import scipy.linalg
from pyriemann.geometry import base, distance, geodesic, mean, tangentspace

from benchmarks.timing import Row, compare
from rcov import grassmann, spd

PEER, FEW = "pyRiemann", 300
# d, matrices, and matrices for all pairs
SIZES = [(2, 50_000, 700), (3, 30_000, 600), (5, 20_000, 400), (8, 9_000, 300), (8, FEW, 60)]
SIZES += [
    (11, 5_000, 200),
    (16, 2_500, 150),
    (32, 600, 70),
    (64, 150, 40),
    (111, 64, 20),
    (200, 16, 8),
]


def covariances(n: int, d: int, seed: int = 0) -> np.ndarray:
    signals = np.random.default_rng(seed).normal(size=(n, d, 2 * d + 4))
    return signals @ signals.mT / signals.shape[-1]


def headline() -> Iterator[Row]:
    for d, n, paired in SIZES:
        x, size = covariances(n, d), f"d={d} n={n}"
        yield compare("logm", size, partial(spd.logm, x), PEER, partial(base.logm, x))
        jobs = partial(spd.tangent_vectors, x, x[0]), partial(tangentspace.tangent_space, x, x[0])
        yield compare("tangent_vectors", size, jobs[0], PEER, jobs[1])
        yield compare("mean", size, partial(spd.mean, x), PEER, partial(mean.mean_riemann, x))
        jobs = (
            partial(spd.pairwise_distances, x[:paired]),
            partial(distance.pairwise_distance, x[:paired]),
        )
        yield compare("pairwise_distances", f"d={d} n={paired}", jobs[0], PEER, jobs[1])


def single() -> Iterator[Row]:
    for d in (3, 8, 14, 24, 64):
        x, size = covariances(2, d), f"d={d} n=1"
        for name, ours, theirs, inputs in (
            ("logm", spd.logm, base.logm, (x[0],)),
            ("tangent_vectors", spd.tangent_vectors, tangentspace.tangent_space, (x[:1], x[1])),
            ("mean", spd.mean, mean.mean_riemann, (x[:1],)),
            (
                "pairwise_distances",
                spd.pairwise_distances,
                distance.pairwise_distance,
                (x[:1], x[1:]),
            ),
            ("distance", spd.distance, distance.distance_riemann, (x[0], x[1])),
        ):
            yield compare(name, size, partial(ours, *inputs), PEER, partial(theirs, *inputs))


def others() -> Iterator[Row]:
    for d, n in ((6, 40), (6, 6_000), (24, 500)):
        x, y, size = covariances(n, d), covariances(n, d, 1), f"d={d} n={n}"
        vectors = spd.tangent_vectors(x, y[0])
        for ours, theirs, inputs in (
            (spd.expm, base.expm, (x,)),
            (spd.sqrtm, base.sqrtm, (x,)),
            (spd.invsqrtm, base.invsqrtm, (x,)),
            (spd.powm, base.powm, (x, 0.3)),
            (spd.log_map, partial(tangentspace.log_map_riemann, C12=True), (x, y[0])),
            (spd.exp_map, partial(tangentspace.exp_map_riemann, Cm12=True), (x, y[0])),
            (spd.geodesic, geodesic.geodesic_riemann, (x, y, 0.3)),
            (spd.distance, distance.distance_riemann, (x, y)),
            (spd.log_euclidean_distance, distance.distance_logeuclid, (x, y)),
            (spd.log_euclidean_mean, mean.mean_logeuclid, (x,)),
            (spd.from_tangent_vectors, tangentspace.untangent_space, (vectors, y[0])),
            (spd.parallel_transport, tangentspace.transport_riemann, (x, y[0], y[1])),
        ):
            yield compare(
                ours.__name__, size, partial(ours, *inputs), PEER, partial(theirs, *inputs)
            )
        yield compare("regularize", size, partial(spd.regularize, x))
        yield compare(
            "tangent_error", f"d={d} n={min(n, 300)}", partial(spd.tangent_error, x[:300], y[0])
        )


def subspaces() -> Iterator[Row]:
    for shape in ((20, 12, 3), (200, 400, 10)):
        rng, size = np.random.default_rng(0), "n={} D={} p={}".format(*shape)
        x = np.linalg.qr(rng.normal(size=shape) + 3 * rng.normal(size=shape[1:]))[0]
        jobs = (
            partial(f, x, x[0]) for f in (grassmann.principal_angles, scipy.linalg.subspace_angles)
        )
        yield compare("grassmann.principal_angles", size, next(jobs), "SciPy", next(jobs))
        for ours, inputs in (
            (grassmann.subspace, (x.mT, 2)),
            (grassmann.distance, (x, x[0])),
            (grassmann.log_map, (x, x[0])),
            (grassmann.exp_map, (x, x[0])),
            (grassmann.mean, (x,)),
        ):
            yield compare(f"grassmann.{ours.__name__}", size, partial(ours, *inputs))


def run() -> Iterator[Row]:
    for part in (headline, single, others, subspaces):
        yield from part()


def summary(rows: list[Row]) -> list[dict[str, str]]:
    """How many times faster than the peer the four main functions are, by size."""
    main, lines = rows[: 4 * len(SIZES)], []
    bands = {f"d up to {high}": (low, high) for low, high in pairwise((0, 8, 16, 64, 200))}
    for title, (low, high) in [*bands.items(), (f"d = 8, only {FEW} matrices", (7, 8))]:
        own = [
            k for k, (d, n, _) in enumerate(SIZES) if low < d <= high and (n == FEW) == (low == 7)
        ]
        line = {"Times faster than pyRiemann": title}
        for job in range(4):
            ratios = [
                (main[4 * k + job].peer_seconds or 0) / main[4 * k + job].seconds for k in own
            ]
            line[main[job].job] = " to ".join(dict.fromkeys(f"{f(ratios):.1f}" for f in (min, max)))
        lines.append(line)
    return lines
