"""Complete, average, weighted and Ward linkage: merging clusters, nearest first.

References
----------
Muellner, *Modern hierarchical, agglomerative clustering algorithms*: the updates in `clusters`, and
`nn_chain`. The lower bounds in `neighbour_lists` and the lazy columns in `table` are our own.
"""
