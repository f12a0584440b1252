"""The HTML report: one self-contained file, from one template."""
