"""Writing small files the way people's tools do."""

import io
import zipfile
from xml.sax.saxutils import escape

import pyarrow
import pyarrow.parquet
import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile

from seal_platform.corpus.queries.tables import load_table
from seal_platform.corpus.readers import Options, read_file


def write(folder, content, name="data.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(folder, content, name="data.csv", **options):
    return read_file(write(folder, content, name), Options(**options))


def rows_of(reading):
    return [(record.text, record.labels) for record in reading.records()]


def warned(reading, *words):
    return any(all(word in warning for word in words) for warning in reading.warnings)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def xlsx(first_row=0, first_column=0, **sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"strings_to_formulas": False, "in_memory": True}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows, first_row):
                sheet.write_row(number, first_column, row)
    return buffer.getvalue()


def parquet(columns, **metadata):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns).replace_schema_metadata(metadata), buffer)
    return buffer.getvalue()


def ods(rows, after=""):
    def cell(value):
        lines = "".join(f"<text:p>{escape(line)}</text:p>" for line in value.split("\n"))
        return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    table = f'<table:table table:name="Data">{body}{after}</table:table>'
    table = f"<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{table}</office:document-content>",
        }
    )


def sent(content, name="data.csv"):
    """A file for a test client's multipart body."""
    return SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())


def stored_rows(version):
    table = load_table(version)
    return list(zip(table.inputs, table.given, table.metadata, strict=True))
