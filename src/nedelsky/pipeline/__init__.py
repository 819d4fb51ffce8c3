"""`nedelsky.analyze`: the whole job, from a file of answer sheets to a folder of results."""
