"""From a table of text, or an array, to the parts of `Responses`."""
