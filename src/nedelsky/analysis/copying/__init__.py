"""Pairs of sheets that are more alike than honest work would make them."""
