"""Why cells are blank: Longford's diagnostics, and what people knew."""
