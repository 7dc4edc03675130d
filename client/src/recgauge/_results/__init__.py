"""What callers get back: replies that can print, export and draw themselves."""

from recgauge._results.pickles import register_old_modules

register_old_modules()
