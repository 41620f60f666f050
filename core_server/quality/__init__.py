"""Automated quality assurance: indicators, their thresholds, and what they recommend."""
