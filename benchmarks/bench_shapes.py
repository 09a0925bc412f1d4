"""Matrices of lists, images and columns of features, against NumPy by hand."""

from functools import cache, partial

import numpy as np
import pytest
from scipy import sparse

import scoresweep as ss
from by_hand import auc, auc_of_classes

pytestmark = pytest.mark.headline
K = 10
DISCOUNTS = 1 / np.log2(np.arange(K) + 2)


def drawn(shape, share, label_shape=None):
    rng = np.random.default_rng(0)
    y = rng.random(label_shape or shape, np.float32) < share
    return y, rng.standard_normal(shape, np.float32) + y


@pytest.fixture(scope="module")
def lists(size):
    y, s = drawn((size(12_000_000) // 4000, 4000), 0.005)
    y[:, 0] = True
    return y, s


def hits(y, s, ordered):
    top = np.argpartition(s, -K, axis=1)[:, -K:]
    if ordered:
        top = np.take_along_axis(top, np.take_along_axis(-s, top, 1).argsort(axis=1), 1)
    return np.take_along_axis(y, top, 1)


def relevant(y):
    return np.fromiter(map(np.count_nonzero, y), int, len(y))  # faster than `axis`


def recall_at_k(y, s):
    return hits(y, s, False).sum(axis=1) / relevant(y)


def ndcg(y, s):
    return hits(y, s, True) @ DISCOUNTS / DISCOUNTS.cumsum()[np.minimum(relevant(y), K) - 1]


def average_precision_at_k(y, s):
    found = hits(y, s, True)
    precisions = found.cumsum(axis=1) / np.arange(1, K + 1)
    return (precisions * found).sum(axis=1) / np.minimum(relevant(y), K)


def looped(pairs):
    return {
        "NumPy": lambda _: [auc(y, s) for y, s in pairs()],
        "NumPy by class": lambda _: [auc_of_classes(y, s) for y, s in pairs()],
    }


@pytest.mark.parametrize("by_hand", [recall_at_k, ndcg, average_precision_at_k])
def test_3000_lists(race, lists, by_hand):
    metric = getattr(ss, by_hand.__name__)
    race(
        lambda _: metric(*lists, k=K, axis=1),
        {"NumPy argpartition": lambda _: by_hand(*lists)},
        answer=np.mean,
        tolerance=1e-4,  # by hand, ties fall either way
        target=6,
    )


def test_3000_lists_with_sparse_labels(race, lists):
    y, s = sparse.csr_array(lists[0]), lists[1]

    def by_hand(_):
        top = np.argpartition(s, -K, axis=1)[:, -K:]
        return y[np.arange(len(s))[:, None], top].sum(axis=1) / np.diff(y.indptr)

    ours = partial(ss.recall_at_k, y, s, k=K, axis=1)
    race(lambda _: ours(), {"NumPy": by_hand}, answer=np.mean, tolerance=1e-4, target=6)


def test_several_k_beside_the_largest(race, lists):
    race(
        lambda _: ss.ndcg(*lists, k=[1, 5, K], axis=1)[:, -1],
        {"the largest": lambda _: ss.ndcg(*lists, k=K, axis=1)},
        time_at_most=1.2,
    )


def test_the_auc_of_3000_lists(race, lists):
    race(lambda _: ss.roc_auc(*lists, axis=1), looped(lambda: zip(*lists, strict=True)), target=5)


@cache
def images(pixels):
    return drawn((max(pixels // 256**2, 1), 256, 256), 0.05)


def test_the_auc_of_200_images(race, size):
    y, s = images(size(200 * 256**2))
    rivals = looped(lambda: zip(y.reshape(len(y), -1), s.reshape(len(y), -1), strict=True))
    race(lambda _: ss.roc_auc(y, s, axis=(1, 2)), rivals, target=3)


@pytest.mark.parametrize("axis", [(1, 2), (0, 1, 2)], ids=["each_image", "pooled"])
def test_ignore(race, size, axis):
    y, s = images(size(200 * 256**2))
    plain = y.astype(np.uint8)
    mask = np.where(np.random.default_rng(1).random(y.shape) < 0.05, np.uint8(255), plain)
    race(
        lambda _: ss.roc_auc(mask, s, axis=axis, ignore=255),
        {"without it": lambda _: ss.roc_auc(plain, s, axis=axis)},
        tolerance=0.01,
        time_at_most=1.2,
    )


@pytest.mark.parametrize("order", ["C", "F"])
def test_the_auc_of_500_columns(race, size, order):
    y, s = drawn((size(20_000), 500), 0.1, (size(20_000), 1))
    s, labels = np.asarray(s, order=order), y[:, 0]
    rivals = looped(lambda: ((labels, np.ascontiguousarray(column)) for column in s.T))
    race(lambda _: ss.roc_auc(y, s, axis=0), rivals, target=3)
