"""Names that would do harm if a report took them for anything but text."""

MARKUP = '</title></script><img src=x.png onerror="alert(1)">&amp;]]> `$\\frac{$` | [a](b) {{7*7}}'
CONTROL = "=cmd()\x1b[2J\x00\n# 追跡 \u202e" + "w" * 120
