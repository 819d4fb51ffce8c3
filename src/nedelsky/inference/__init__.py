"""The statistics that need the engine: scores of the likelihood, its curvature, and two-step errors."""
