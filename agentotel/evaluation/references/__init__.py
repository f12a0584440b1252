"""Reads what a task's runs should do and answer."""
