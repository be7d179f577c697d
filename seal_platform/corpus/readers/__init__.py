"""Reads a team's files into records, with no Django. Pages, the API and commands all come through here."""

from seal_platform.corpus.readers.answers import AnswerFile, read_answers
from seal_platform.corpus.readers.options import Options
from seal_platform.corpus.readers.reading import Reading, read_file
from seal_platform.corpus.readers.records import FileAnswer, Record

__all__ = ["AnswerFile", "FileAnswer", "Options", "Reading", "Record", "read_answers", "read_file"]
