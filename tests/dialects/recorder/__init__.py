"""The recorder makes the files in `../recordings`, whose README says how to run it."""
