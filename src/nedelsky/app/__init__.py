"""The application: `nedelsky.analyze` behind pages that are served to this computer alone."""
