"""Learns a policy from runs that went well."""
