"""Steps, findings and provenance as spans."""
