"""`Discover`, the grouping of the method `discover` as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from startover.clustering.arrays import class_means
from startover.discover.card import ReportCard
from startover.discover.grouping import group
from startover.library.inputs import as_array, encode_labels, unit_features, whole_number


class Discover(ClusterMixin, BaseEstimator):
    """Sort features into the known classes, and find new ones. Features count by their direction.

    Parameters
    ----------
    n_classes : "auto", "known" or int
        The number of classes, known plus new. "known" says that nothing is new.
    random_state : int, RandomState or None

    Attributes
    ----------
    labels_ : (N,) each row's cluster. Cluster i is `classes_[i]`; the later ones are new.
    classes_ : the known classes, sorted.
    n_classes_ : the number of clusters.
    cluster_centers_ : (n_classes_, D) the means of the clusters' unit features.
    confidence_ : (N,) the chance that the cluster is right; 1 for a labelled row.
    outlier_ : (N,) whether the row fits nowhere. Its cluster is then only the nearest.
    suspect_ : (N,) whether a labelled row looks like another class.
    duplicate_of_ : (N,) the row that stands for this near copy of it, or -1.
    report_card_ : how often a known class's row gets its right name. Print it.
    """

    def __init__(self, n_classes: int | str = "auto", *, random_state: Any = 0) -> None:
        self.n_classes, self.random_state = n_classes, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` holds numbers or text, with -1, None or NaN for an unlabelled row."""
        features = self._features(X, reset=True)
        classes, labels = encode_labels(y, len(features))
        count, seed = self._count(len(classes), int((labels < 0).sum())), self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        found = group(features, labels, count, int(seed))
        self.classes_, self.labels_, self._classifier = classes, found.clusters, found.classifier
        self.n_classes_ = len(found.classifier.bias)
        self.report_card_ = ReportCard(found.check, classes)
        self.cluster_centers_ = class_means(features, found.clusters, self.n_classes_)
        self.confidence_, self.outlier_, self.suspect_ = (
            found.confidence,
            found.outlier,
            found.suspect,
        )
        self.duplicate_of_ = np.where(found.original == np.arange(len(labels)), -1, found.original)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Each row's cluster."""
        return self.fit(X, y).labels_

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of each further row."""
        return self.describe(X)["cluster"].to_numpy(copy=True)

    def describe(self, X: Any = None) -> pd.DataFrame:
        """`cluster`, `label`, `confidence` and `outlier` of further rows, or of the fitted ones."""
        check_is_fitted(self)
        if X is None:
            clusters, confidence, outlier = self.labels_, self.confidence_, self.outlier_
            more = {"suspect": self.suspect_, "duplicate_of": self.duplicate_of_}
        else:
            (clusters, confidence, outlier), more = self._classifier(self._features(X, False)), {}
        names = pd.Series(self.classes_).convert_dtypes().reindex(np.where(outlier, -1, clusters))
        table = {"cluster": clusters, "label": names.array, "confidence": confidence}
        return pd.DataFrame(table | {"outlier": outlier} | more)

    def _count(self, old: int, unlabelled: int) -> int | None:
        match self.n_classes:
            case str("auto"):
                return None
            case str("known"):
                if not old:
                    raise ValueError('n_classes is "known", but no row has a label.')
                return old
        name = 'n_classes, if not "auto" or "known",'
        return whole_number(self.n_classes, name, max(1, old), old + unlabelled)

    def _features(self, X: Any, reset: bool) -> np.ndarray:
        types = [np.float32, np.float64]
        return unit_features(validate_data(self, as_array(X), reset=reset, dtype=types))
