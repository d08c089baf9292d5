"""The poster's kernel baselines. Each gives predictions for every setting on its small grid.

They take the kernel among training points, and from new points to training points.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from rcov.learn.folds import held_out

Baseline = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _centred(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    train, test = (each - train.mean(0) for each in (train, test))
    train, test = (each - each.mean(1, keepdims=True) for each in (train, test))
    return train / train.diagonal().mean(), test / train.diagonal().mean()


def _indicators(labels: np.ndarray) -> np.ndarray:
    return (labels[:, None] == np.unique(labels)).astype(float)


def discriminant_analysis(train: np.ndarray, test: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Kernel LDA, then the nearest neighbour, for four ridges. This is GDA and CDL-LDA.

    Directions have unit total scatter, so the classes lie equally far from the centre. A new point
    lands much nearer to it than they do, and would otherwise go to whichever class is most central.
    """
    (train, test), members = _centred(train, test), _indicators(labels)
    values, axes = np.linalg.eigh(train)
    values, axes = (each[..., values > 1e-9 * values[-1]] for each in (values, axes))
    shares, predictions = axes.T @ members / np.sqrt(members.sum(0)), []
    for ridge in (1e-2, 1e-1, 1e-3, 1.0):
        kept = np.sqrt(values / (values + ridge))[:, None]
        turn = np.linalg.svd(kept * shares, full_matrices=False)[0]
        directions = axes @ (kept / values[:, None] * turn[:, : max(members.shape[1] - 1, 1)])
        predictions.append(labels[cdist(test @ directions, train @ directions).argmin(1)])
    return np.array(predictions)


def partial_least_squares(train: np.ndarray, test: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Kernel PLS regression on class indicators (Rosipal and Trejo, 2001): Proj+PLS and CDL-PLS.

    The grid is 4, 3, 2 and 1 times (classes - 1) components, or as many as there are.
    """
    (train, test), members = _centred(train, test), _indicators(labels)
    targets, rank = members - members.mean(0), max(members.shape[1] - 1, 1)
    kernel, residual, loads = train, targets, []
    scores: list[np.ndarray] = []
    while len(scores) < 4 * rank:
        strengths, directions = np.linalg.eigh(residual.T @ kernel @ residual)
        if scores and strengths[-1] < 1e-10:
            break
        loads.append(residual @ directions[:, -1] / np.sqrt(strengths[-1]))
        scores.append(t := kernel @ loads[-1] / np.linalg.norm(kernel @ loads[-1]))
        kernel = kernel - np.outer(t, t @ kernel)
        kernel, residual = kernel - np.outer(kernel @ t, t), residual - np.outer(t, t @ residual)
    predictions = []
    for count in range(4 * rank, 0, -rank):
        T, U = np.array(scores[:count]), np.array(loads[:count]).T
        fitted = test @ U @ np.linalg.solve(T @ train @ U, T @ targets) + members.mean(0)
        predictions.append(np.unique(labels)[fitted.argmax(1)])
    return np.array(predictions)


def cross_validated(
    baseline: Baseline, train: np.ndarray, test: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Predict at the setting that does best in five folds of the training points."""
    correct = 0
    for held in held_out(labels, 5):
        if len(np.unique(labels[~held])) > 1:
            guesses = baseline(train[~held][:, ~held], train[held][:, ~held], labels[~held])
            correct = correct + (guesses == labels[held]).sum(1)
    return baseline(train, test, labels)[np.argmax(correct)]
