"""From answer sheets to a fitted model."""
