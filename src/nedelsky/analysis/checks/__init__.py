"""Tests of fit. They judge the answers that were given, and pass over the blanks."""
