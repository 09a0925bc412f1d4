"""An exact evaluator for `pyspark.ml` model selection."""

from __future__ import annotations

from typing import Any, Self

from pyspark.ml import evaluation
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasLabelCol, HasRawPredictionCol, HasWeightCol
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from scoresweep.api.tables import evaluate
from scoresweep.catalogue import METRICS
from scoresweep.errors import InputError
from scoresweep.inputs.options import check_choice
from scoresweep.rules import MaxFBeta

_MLLIB_NAMES = {"areaUnderROC": "roc_auc", "areaUnderPR": "pr_auc"}
_BEST_FBETA = "best_fbeta"
_SCORE_METRICS = [name for name, metric in METRICS.items() if metric.higher_is_better is not None]


def _param(name: str, text: str, converter: Any) -> Param[Any]:
    return Param(Params._dummy(), name, text, typeConverter=converter)


class Evaluator(
    evaluation.Evaluator,
    HasLabelCol,
    HasRawPredictionCol,
    HasWeightCol,
    DefaultParamsReadable["Evaluator"],
    DefaultParamsWritable,
):
    """An exact evaluator for `CrossValidator`, in place of `BinaryClassificationEvaluator`.

    It is saved with a model, and has PySpark's usual getters and setters. An undefined value is an
    error, because `CrossValidator` would take a NaN as the best result.

    Parameters
    ----------
    rawPredictionCol : str, default "rawPrediction"
        The scores: a column of numbers, or of the vectors that a classifier writes.
    labelCol : str, default "label"
        The true labels.
    metricName : str, default "areaUnderROC"
        "areaUnderROC" (AUROC), "areaUnderPR", "best_fbeta", or the name of one of our metrics, such
        as "average_precision".
    weightCol : str, optional
        The weight of each row.
    beta : float, default 1
        For "best_fbeta": how many times more recall matters than precision.
    numBins : int, optional
        Accepted for programs that pass it. It has no effect, since scores are never binned.

    Examples
    --------
    >>> evaluator = Evaluator(metricName="average_precision", labelCol="fraud")
    >>> evaluator.getLabelCol(), evaluator.isLargerBetter()
    ('fraud', True)
    """

    metricName = _param("metricName", "the metric to compute", TypeConverters.toString)
    beta = _param("beta", "the beta of best_fbeta", TypeConverters.toFloat)
    numBins = _param("numBins", "no effect: scores are never binned", TypeConverters.toInt)

    def __init__(
        self,
        *,
        rawPredictionCol: str | None = None,
        labelCol: str | None = None,
        metricName: str | None = None,
        weightCol: str | None = None,
        beta: float | None = None,
        numBins: int | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if value is not None}
        super().__init__()
        self._setDefault(metricName="areaUnderROC", beta=1.0, numBins=0)
        self.setParams(**{name: value for name, value in given.items() if self.hasParam(name)})

    def setParams(self, **params: Any) -> Self:
        """Set several parameters at once.

        Parameters
        ----------
        **params
            Any of those of `Evaluator`, by name.

        Returns
        -------
        Evaluator
            This one.

        Examples
        --------
        >>> Evaluator().setParams(metricName="best_fbeta", beta=2).getMetricName()
        'best_fbeta'
        """
        self._set(**params)
        self._metric()
        return self

    def setMetricName(self, value: str) -> Self:
        """Set `metricName`.

        Parameters
        ----------
        value : str
            The metric to compute.

        Returns
        -------
        Evaluator
            This one.

        Examples
        --------
        >>> Evaluator().setMetricName("average_precision").getMetricName()
        'average_precision'
        """
        return self.setParams(metricName=value)

    def setLabelCol(self, value: str) -> Self:
        """Set `labelCol`.

        Parameters
        ----------
        value : str
            The column of true labels.

        Returns
        -------
        Evaluator
            This one.

        Examples
        --------
        >>> Evaluator().setLabelCol("fraud").getLabelCol()
        'fraud'
        """
        return self.setParams(labelCol=value)

    def setRawPredictionCol(self, value: str) -> Self:
        """Set `rawPredictionCol`.

        Parameters
        ----------
        value : str
            The column of scores.

        Returns
        -------
        Evaluator
            This one.

        Examples
        --------
        >>> Evaluator().setRawPredictionCol("probability").getRawPredictionCol()
        'probability'
        """
        return self.setParams(rawPredictionCol=value)

    def setWeightCol(self, value: str) -> Self:
        """Set `weightCol`.

        Parameters
        ----------
        value : str
            The column of weights.

        Returns
        -------
        Evaluator
            This one.

        Examples
        --------
        >>> Evaluator().setWeightCol("weight").getWeightCol()
        'weight'
        """
        return self.setParams(weightCol=value)

    def setNumBins(self, value: int) -> Self:
        """Set `numBins`.

        Parameters
        ----------
        value : int
            It has no effect: scores are never binned.

        Returns
        -------
        Evaluator
            This one.

        Examples
        --------
        >>> Evaluator().setNumBins(1000).getNumBins()
        1000
        """
        return self.setParams(numBins=value)

    def getMetricName(self) -> str:
        """The name of the metric that it computes.

        Returns
        -------
        str

        Examples
        --------
        >>> Evaluator().getMetricName()
        'areaUnderROC'
        """
        return str(self.getOrDefault(self.metricName))

    def getNumBins(self) -> int:
        """The value of `numBins`, which has no effect.

        Returns
        -------
        int

        Examples
        --------
        >>> Evaluator().getNumBins()
        0
        """
        return int(self.getOrDefault(self.numBins))

    def isLargerBetter(self) -> bool:
        """Whether model selection should maximise the metric.

        Returns
        -------
        bool

        Examples
        --------
        >>> Evaluator(metricName="log_loss").isLargerBetter()
        False
        """
        return self._metric() == _BEST_FBETA or bool(METRICS[self._metric()].higher_is_better)

    def _metric(self) -> str:
        name = self.getMetricName()
        check_choice("metricName", name, [*_MLLIB_NAMES, _BEST_FBETA, *_SCORE_METRICS])
        return _MLLIB_NAMES.get(name, name)

    def _evaluate(self, dataset: DataFrame) -> float:
        name = self._metric()
        searched = name == _BEST_FBETA
        [row] = evaluate(
            dataset,
            self.getLabelCol(),
            self.getRawPredictionCol(),
            metrics=[] if searched else name,
            cutoff=MaxFBeta(self.getOrDefault(self.beta)) if searched else None,
            weight=(self.isDefined(self.weightCol) and self.getWeightCol()) or None,
        ).collect()
        value = row["value" if searched else name]
        if value is None:
            raise InputError(
                f"{self.getMetricName()} is undefined on these {row['rows']:,} rows: it needs "
                f"{METRICS['roc_auc' if searched else name].defined_by}. Use fewer folds, or a "
                "foldCol that spreads the classes."
            )
        return float(value)
