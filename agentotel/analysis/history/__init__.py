"""What a run has done so far: its calls, turns and answers."""
