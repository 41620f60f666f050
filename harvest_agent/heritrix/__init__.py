"""The harvester that drives Heritrix 3. docs/operating/heritrix.md says how the parts fit."""
