"""Groups the findings of many runs into problems, and compares releases by them."""
