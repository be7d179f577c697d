"""The forms of the Suites tab."""
