"""Score a regression suite against a model and gate a build on the result.

This package ships inside every exported suite as ``run.pyz``, so it imports only the standard library and runs on
Python 3.9. Adapters that need transformers import it when they are used.
"""
