"""The kinds of model. ``interface`` says what each must offer, and ``kinds`` lists them."""
