"""Releasing results: names from a class list, a gradebook's file, and what each candidate is told."""
