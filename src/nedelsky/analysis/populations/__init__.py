"""Groups rather than individuals: latent regression and plausible values."""
