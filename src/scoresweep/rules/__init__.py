"""The rules that choose a threshold."""

from scoresweep.rules.base import Chosen, Rule
from scoresweep.rules.bounded import Maximize, MinCost
from scoresweep.rules.given import AtPrevalence, Fixed
from scoresweep.rules.optimal import Budget, MaxFBeta
from scoresweep.rules.shared import SharedBudget
from scoresweep.rules.shipped import Recorded, as_fixed, as_rule

__all__ = [
    "AtPrevalence",
    "Budget",
    "Chosen",
    "Fixed",
    "MaxFBeta",
    "Maximize",
    "MinCost",
    "Recorded",
    "Rule",
    "SharedBudget",
    "as_fixed",
    "as_rule",
]
