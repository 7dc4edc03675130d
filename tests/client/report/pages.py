"""Reads a page as a browser would: as elements and text."""

from html.parser import HTMLParser
from xml.etree import ElementTree


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder = ElementTree.TreeBuilder()
        self.builder.start("page", {})

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, dict(attributes))
        if tag in ("br", "link", "meta", "wbr"):
            self.builder.end(tag)

    def handle_endtag(self, tag):
        self.builder.end(tag)

    def handle_data(self, data):
        self.builder.data(data)


def parse(markup):
    reader = _Reader()
    reader.feed(markup)
    return reader.builder.end("page")


def page_of(result, folder):
    result.save_report(folder / "report.html")
    return parse((folder / "report.html").read_text(encoding="utf-8"))


def texts(element, path):
    return ["".join(each.itertext()).strip() for each in element.iterfind(f".//{path}")]


def figures(page):
    """By title."""
    return {texts(figure, "h3")[0]: figure for figure in page.iter("figure")}
