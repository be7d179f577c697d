"""Sets a batch beside a reference, and tests its predicted labels, its confidence and its topics against chance."""
