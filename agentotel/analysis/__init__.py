"""The engine: synchronous, with no I/O, and handed its clock."""
