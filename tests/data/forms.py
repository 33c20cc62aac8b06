"""Write the same bars in the many forms that users bring. Nothing here uses the reader's own tables."""

import csv
import gzip
import io
import zipfile
from dataclasses import dataclass

import pandas as pd

from volcast.data import simulate

FIELDS = ("Date", "Open", "High", "Low", "Close", "Volume")
HEADERS = {
    "plain": FIELDS,
    "numbered": ("timestamp", "1. open", "2. high", "3. low", "4. close", "5. volume"),
    "bracketed": ("<DATE>", "<OPEN>", "<HIGH>", "<LOW>", "<CLOSE>", "<VOL>"),
    "units": ("Trade Date", "Open (USD)", "High (USD)", "Low (USD)", "Close/Last", "Volume (shares)"),
    "joined": ("Index", "ABC.Open", "ABC.High", "ABC.Low", "ABC.Close", "ABC.Volume"),
    "german": ("Datum", "Eröffnung", "Hoch", "Tief", "Schlusskurs", "Stück"),
    "french": ("Date", "Ouv.", "Plus Haut", "Plus Bas", "Clôture", "Vol."),
    "spanish": ("Fecha", "Apertura", "Máximo", "Mínimo", "Último", "Vol."),
    "polish": ("Data", "Otwarcie", "Najwyższy", "Najniższy", "Zamknięcie", "Wolumen"),
    "chinese": ("日期", "开盘价", "最高价", "最低价", "收盘价", "成交量"),
}
LEGACY_ENCODINGS = {"polish": "cp1250", "chinese": "gbk"}
GERMAN_MONTHS = (
    "Jan.",
    "Feb.",
    "März",
    "Apr.",
    "Mai",
    "Juni",
    "Juli",
    "Aug.",
    "Sept.",
    "Okt.",
    "Nov.",
    "Dez.",
)
DATES = {
    "iso": lambda day: f"{day:%Y-%m-%d}",
    "offset": lambda day: f"{day:%Y-%m-%d} 00:00:00+09:00",
    "zulu": lambda day: f"{day:%Y-%m-%d}T23:00:00.000Z",
    "compact": lambda day: f"{day:%Y%m%d}",
    "dotted": lambda day: f"{day:%Y.%m.%d}",
    "american": lambda day: f"{day.month}/{day.day}/{day.year} 4:00:00 PM",
    "american short": lambda day: f"{day:%m/%d/%y}",
    "european": lambda day: f"{day:%d.%m.%Y}",
    "european short": lambda day: f"{day:%d/%m/%y}",
    "named": lambda day: f"{day:%d-%b-%y}",
    "long": lambda day: f"{day:%A, %B} {day.day}, {day.year}",
    "german": lambda day: f"{day.day}. {GERMAN_MONTHS[day.month - 1]} {day.year}",
    "seconds": lambda day: f"{int(day.timestamp()) + 52_200}",
    "milliseconds": lambda day: f"{int(day.timestamp()) * 1000}",
    "tokyo midnight": lambda day: f"{int(day.timestamp()) - 9 * 3600}",
    "serial": lambda day: f"{(day - pd.Timestamp('1899-12-30')).days}",
}
# The thousands mark and the decimal mark.
MARKS = {"plain": ("", "."), "english": (",", "."), "comma": ("", ","), "german": (".", ","),
         "french": ("\u00a0", ","), "swiss": ("'", ".")}  # fmt: skip
CHOICES = {
    "header": list(HEADERS),
    "date": list(DATES),
    "marks": list(MARKS),
    "separator": [",", ";", "\t", "|"],
    "currency": ["{}", "{}", "${}", "{} €", "£{}", "USD {}"],
    "encoding": ["utf-8", "utf-8-sig", "utf-16", "legacy"],
    "line_end": ["\n", "\r\n", "\r"],
    "container": ["text", "text", "text", "gzip", "zip"],
    **{name: [False, True] for name in ("suffixes", "quoted", "newest_first", "titles", "footer", "clutter")},
}


@dataclass(frozen=True)
class Form:
    header: str = "plain"
    date: str = "iso"
    marks: str = "plain"
    separator: str = ","
    currency: str = "{}"
    encoding: str = "utf-8"
    line_end: str = "\n"
    container: str = "text"
    suffixes: bool = False
    quoted: bool = False
    newest_first: bool = False
    titles: bool = False
    footer: bool = False
    clutter: bool = False
    order: tuple = (0, 1, 2, 3, 4, 5)


def random_form(random):
    picks = {name: random.choice(choices) for name, choices in CHOICES.items()}
    return Form(**picks, order=tuple(random.sample(range(6), 6)))


def clean_bars(days=80, seed=1, start="2021-11-01"):
    """Prices in cents around 1,000, so that only some need a thousands mark, and volumes in whole 10,000s."""
    bars = simulate(days, seed, start=start).bars
    return (bars * 10).round(2).assign(Volume=bars["Volume"].round(-4))


def csv_bytes(bars, **settings):
    return bars.to_csv(lineterminator="\n", **settings).encode()


def as_rows(bars, form):
    group, decimal = MARKS[form.marks]

    def number(value, digits):
        return f"{value:,.{digits}f}".translate({ord(","): group, ord("."): decimal})

    rows = []
    for day, *prices, volume in bars.itertuples():
        traded = f"{number(volume / 1e6, 2)}M" if form.suffixes else number(volume, 0)
        rows.append(
            [DATES[form.date](day), *(form.currency.format(number(price, 2)) for price in prices), traded]
        )
    if form.clutter:
        rows.insert(40, [rows[40][0], "0.82 Dividend", "", "", "", ""])
        rows.insert(20, [""] * 6)
    rows = [HEADERS[form.header], *(rows[::-1] if form.newest_first else rows)]
    rows = [[row[column] for column in form.order] for row in rows]
    if form.titles:
        rows = [["Prices for ABC, daily; close and volume"], ["Exported", "2023-01-05 10:00"], [], *rows]
    if form.footer:
        rows += [[], ["Downloaded on 01-05-2023, 10:00am. All rights reserved"]]
    return rows


def as_text(bars, form):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if form.quoted else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=form.separator, lineterminator="\n", quoting=quoting).writerows(
        as_rows(bars, form)
    )
    return text.getvalue()


def pack(text, form):
    text = text.replace("\n", form.line_end)
    try:
        legacy = LEGACY_ENCODINGS.get(form.header, "cp1252")
        content = text.encode(legacy if form.encoding == "legacy" else form.encoding)
    except UnicodeEncodeError:
        content = text.encode()
    if form.container == "zip":
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(zipfile.ZipInfo("prices.csv"), content)
        return packed.getvalue()
    return gzip.compress(content, mtime=0) if form.container == "gzip" else content


def write(bars, form):
    return pack(as_text(bars, form), form)


def assert_same_bars(read, bars):
    pd.testing.assert_frame_equal(read, bars, rtol=1e-12, atol=0, check_freq=False)
