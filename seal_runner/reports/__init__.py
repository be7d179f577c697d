"""One run, written for each of its readers: a terminal, a script, a CI server, a pull request, a browser."""
