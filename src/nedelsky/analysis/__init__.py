"""What can be learnt from sheets and a fitted model, beyond its estimates."""
