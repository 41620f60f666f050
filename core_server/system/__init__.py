"""What administrators set: parameters, rejection reasons and flags."""
