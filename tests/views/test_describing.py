import dataclasses
import re

import tanglewood as tw
from tanglewood._answers.display import html_summary
from tanglewood._kinds.pairs import Pairs


def test_the_summary_counts_clusters_at_levels_that_exist():
    h = tw.from_pairs(list("abde"), list("bcef"), similarity=[0.9, 0.5, 0.9, 0.25])
    rows = re.findall(r"<tr>(.*?)</tr>", html_summary(h._record))
    assert [re.findall(r"<td>(.*?)</td>", row) for row in rows] == [
        ["0.9", "0.5", "0.25"],
        ["4", "3", "2"],
        ["2", "3", "3"],
    ]


def test_the_summary_keeps_options_as_text_and_needs_no_link():
    record = tw.from_pairs([], [], distance=[], ids=["a"])._record
    record = dataclasses.replace(record, kind=Pairs(score="<b>"))
    assert "score = &lt;b&gt;" in html_summary(record)
    assert "1 item from pairs" in html_summary(record)
