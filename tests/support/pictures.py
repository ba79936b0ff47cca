"""Takes a picture's HTML apart as a browser would."""

import base64
import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
from PIL import Image

SVG = "{http://www.w3.org/2000/svg}"


def _decoded(url):
    return base64.b64decode(url.partition(",")[2])


class Page(HTMLParser):
    def __init__(self, picture):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(picture.html)
        self.images = [attributes for tag, attributes in self.elements if tag == "img"]
        self.drawings = [ElementTree.fromstring(_decoded(each["src"])) for each in self.images]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def drawn(self, tag):
        return [each for drawing in self.drawings for each in drawing.iter(SVG + tag)]

    def bitmaps(self):
        files = [io.BytesIO(_decoded(each.get("href"))) for each in self.drawn("image")]
        return [np.array(Image.open(file)) for file in files]
