"""The report, and its plots. Each is described once, as a `Chart`, and drawn as SVG or by Matplotlib."""
