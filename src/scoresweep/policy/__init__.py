"""What gets shipped: thresholds with their keys, as an object, a JSON file and SQL."""

from scoresweep.policy.policy import Policy, templates, with_policy_keys

__all__ = ["Policy", "templates", "with_policy_keys"]
