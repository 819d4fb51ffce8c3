"""Nedelsky's (1954) standard setting: a pass mark from the options that a borderline candidate rules out."""
