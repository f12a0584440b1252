"""Rules for actions that the request does not account for."""
