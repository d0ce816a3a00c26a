"""An exact index for metrics that count differing positions, by the pigeonhole rule.

Deal the positions into b blocks. Two rows that differ in at most r positions agree on at least
b - r of those. So sort the rows once for each choice of b - r blocks, a *table*, and compare only
rows that agree on it. Nothing is missed.

References
----------
Manku, Jain and Das Sarma, *Detecting Near-Duplicates for Web Crawling*.
"""
