"""How much a test tells: information, reliability and expected scores."""
