"""Resumable, verified downloads from Hugging Face."""
