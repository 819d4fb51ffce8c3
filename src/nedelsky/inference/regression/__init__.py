"""The latent regression, its two-step errors, and the drawing of plausible values."""
