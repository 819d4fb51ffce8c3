"""Marginal likelihood for any table of probabilities. Knows no model by name.

A *table* has one row for each thing that can be observed and one column for each latent node. A person is a
short list of row numbers. One pass over the people gives the log-likelihood and the expected count of each
row at each node; the gradient is those counts times the table's derivative.
"""
