"""How far scores have moved from a reference. No labels are needed."""
