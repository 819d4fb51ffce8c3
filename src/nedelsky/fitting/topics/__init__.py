"""Correlated abilities, one for each topic. They are fitted after the one ability, and leave it as it is."""
