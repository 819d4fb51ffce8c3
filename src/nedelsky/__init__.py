"""Analyse multiple-choice tests from raw answer sheets."""
