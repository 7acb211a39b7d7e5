"""Runs tests with single inputs swapped, and records the calls that they make."""
