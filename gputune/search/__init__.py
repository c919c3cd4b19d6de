"""Searches propose candidates and are told their scores. They know no device, data or file."""
