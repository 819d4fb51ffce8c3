"""What the sheets show without a model: points, the classical figures, and the faults that they reveal."""
