"""Tests of fit, one to a file. They judge the answers that were given, and take each blank as a given."""
