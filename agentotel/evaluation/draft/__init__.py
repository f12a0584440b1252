"""Has a model draft a policy file from a written policy. Experimental."""
