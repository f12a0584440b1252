"""What Python runs first in each interpreter that a recorded program starts."""
