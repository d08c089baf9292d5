"""Slow, obvious float64 references, and random inputs."""

import numpy as np
import scipy.linalg
from scipy.ndimage import correlate1d


def random_spd(rng, n, d, spread=2.0):
    q = np.linalg.qr(rng.normal(size=(n, d, d)))[0]
    x = (q * np.exp(rng.uniform(-spread, spread, (n, 1, d)))) @ q.mT
    return (x + x.mT) / 2


def function(x, f):
    values, vectors = np.linalg.eigh(x)
    return (vectors * f(values)[..., None, :]) @ vectors.mT


def upper(x, off_diagonal=1.0):
    i, j = np.triu_indices(x.shape[-1])
    return x[..., i, j] * np.where(i == j, 1, off_diagonal)


def full(entries):
    d = int((2 * entries.shape[-1]) ** 0.5)
    i, j = np.triu_indices(d)
    x = np.empty((*entries.shape[:-1], d, d))
    x[..., i, j] = x[..., j, i] = entries
    return x


def distance(a, b):
    return np.linalg.norm(np.log(scipy.linalg.eigvalsh(a, b)))


def derivatives(image, taps):
    return (correlate1d(image.astype(float), taps, axis, mode="nearest") for axis in (1, 0))


def _with_positions(*planes):
    y, x = np.indices(planes[0].shape)
    return np.dstack([x, y, *planes]).astype(float)


def features(image):
    """Eq. 25."""
    ix, iy = map(abs, derivatives(image, [-1, 0, 1]))
    ixx, iyy = map(abs, derivatives(image, [-1, 2, -1]))
    return _with_positions(ix, iy, np.hypot(ix, iy), ixx, iyy, np.arctan2(ix, iy))


def votes(image, bins, taps=(-1, 0, 1)):
    """Each pixel's share in each orientation, and the gradient's length."""
    ix, iy = derivatives(image, taps)
    low, share = np.divmod(np.arctan2(iy, ix) % np.pi * bins / np.pi, 1)
    shares = [
        (low % bins == k) * (1 - share) + ((low + 1) % bins == k) * share for k in range(bins)
    ]
    return np.array(shares), np.hypot(ix, iy)


def _ends(image, softness):
    """For the four lines through a pixel: how much brighter one end is, and the other."""
    wide, (height, width) = np.pad(image.astype(float), 1, "edge"), image.shape
    corners = [(1, 2), (2, 1), (2, 2), (2, 0), (1, 0), (0, 1), (0, 0), (0, 2)]
    gaps = np.array([wide[y : y + height, x : x + width] - image for y, x in corners])
    return np.split(gaps / (abs(gaps) + softness), 2)


def _far_features(name, planes):
    grey = planes[0]
    if name == "coarse":
        blocks = correlate1d(correlate1d(grey, [0, 0.5, 0.5], 0), [0, 0.5, 0.5], 1)
        shares, length = votes(blocks, 6, [-1, 0, 0, 0, 1])
        return shares * np.sqrt(length)
    _, red, green, blue = planes
    colours = np.array([red - green, (red + green) / 2 - blue]) / (red + green + blue + 24)
    edges = sum(np.abs([*derivatives(each, [-1, 0, 0, 0, 1])]) for each in colours)
    across = abs(next(derivatives(grey, [-1, 0, 0, 0, 1])))
    return [*colours, *np.sqrt(edges / 4), np.sqrt(grey), np.sqrt(across)]


def window_features(features, patch, border, cell):
    """Inside a patch's border, with each sample repeated over its block."""
    planes, step = (
        feature_planes(features.name, patch)[border:-border, border:-border],
        min(features.step, cell),
    )
    planes[..., 2:] = planes[::step, ::step, 2:].repeat(step, 0).repeat(step, 1)
    return planes


def feature_planes(name, planes):
    """Of a built-in map, on grey, red, green and blue planes."""
    grey = planes[0]
    if name == "paper":
        return features(grey)
    if name == "colour":
        return _with_positions(*planes[1:], *np.moveaxis(features(grey), -1, 0)[[2, 3, 5, 6]])
    if name == "oriented":
        shares, length = votes(grey, 6)
        return _with_positions(*shares * np.sqrt(length))
    if name == "fine":
        return np.dstack(
            [feature_planes("texture", planes), feature_planes("oriented", planes)[..., 2:]]
        )
    if name in ("coarse", "chroma"):
        wide = np.pad(planes.astype(float), ((0, 0), (4, 4), (4, 4)), "edge")
        return _with_positions(*(each[4:-4, 4:-4] for each in _far_features(name, wide)))
    a, b = _ends(grey, {"texture": 3, "signed": 6, "ridge": 1}[name])
    if name == "texture":
        return _with_positions(grey, *abs(a - b), abs((a + b)[:2].sum(0)))
    if name == "signed":
        return _with_positions(*2 + (a - b)[:2], *2 + a + b)
    return _with_positions(*np.sqrt(np.abs([*derivatives(grey, [-1, 0, 1])])), *abs(a + b))


def covariance(planes):
    return np.cov(planes.reshape(-1, planes.shape[-1]).T)


def normalised(planes, box, jitter):
    """Eq. 26 for a window's features, and the box's means from the window's, in deviations."""
    top, left, bottom, right = box
    scaled = planes / np.sqrt(covariance(planes).diagonal() + 1e-12)
    part = scaled[top:bottom, left:right]
    means = (part.mean((0, 1)) - scaled.mean((0, 1)))[2:]
    return covariance(part) + jitter * np.eye(planes.shape[-1]), means


def chart(name, x, base):
    if name == "mean_tangent":
        whitener = np.linalg.inv(np.linalg.cholesky(base))
        return upper(function(whitener @ x @ whitener.T, np.log), 2**0.5)
    if name == "log_cholesky":
        root = scipy.linalg.cholesky(x)
        coordinates = 2 * root / np.sqrt(x.diagonal())
        np.fill_diagonal(coordinates, np.log(root.diagonal() ** 2))
        return upper(coordinates)
    return upper(x) if name == "flattened" else upper(function(x, np.log), 2**0.5)


def hog(grey, ys, xs):
    shares, length = votes(grey, 9)
    weighted = (shares * length)[:, 1:-1, 1:-1]
    cells = [
        weighted[:, a:b, c:d].sum((1, 2)) for a, b in (ys[:2], ys[1:]) for c, d in (xs[:2], xs[1:])
    ]
    return np.ravel(cells) / (np.linalg.norm(cells) + 1e-9)


def learner_outputs(cascade, patch):
    """Each term of eq. 27, for a cascade of built-in covariance maps."""
    encoding, outputs = cascade.encoding, []
    planes = [
        window_features(each, patch, cascade.layout.reach, cascade.layout.cell)
        for each in cascade.layout.maps
    ]
    for (k, *box), base, g in zip(cascade.subwindows, cascade.base_points, cascade.functions):
        matrix, means = normalised(planes[k], np.array(box) * cascade.layout.cell, encoding.jitter)
        vector = chart(encoding.charts[k].name, matrix, base[: len(matrix), : len(matrix)])
        vector = np.append(vector, means if encoding.means else [])
        slope, low, high, u = *g[:3], g[3] + g[4 : 4 + len(vector)] @ vector
        outputs.append(slope * u + (high if u > 0 else low))
    return np.array(outputs)


def cascade_score(cascade, patch):
    sums = np.cumsum(learner_outputs(cascade, patch))[np.cumsum(cascade.stage_sizes) - 1]
    margins = (sums if cascade.soft else np.diff(sums, prepend=0)) - cascade.thresholds
    if margins.min() > 0:
        return margins[-1] if cascade.soft else margins.min()
    stage = np.argmax(margins <= 0)
    return stage + 1 - len(margins) + margins[stage] / (1 + abs(margins[stage]))


def greedy(boxes, overlap):
    kept = []
    for i, a in enumerate(boxes):
        for b in boxes[kept]:
            shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
            if shared > overlap * min((a[2:] - a[:2]).prod(), (b[2:] - b[:2]).prod()):
                break
        else:
            kept.append(i)
    return kept
