"""Trainers and whole runs."""
