"""Files built to cost as much as the limits allow. `python -m fuzz.hostile` measures them."""
