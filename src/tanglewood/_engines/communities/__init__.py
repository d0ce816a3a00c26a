"""Communities of a network, by modularity. docs/internals/communities.md is the guide.

A *partition* gives each vertex the number of its *part*. A part's *volume* is the sum of its
vertices' weighted degrees. Modularity is the fraction of the weight that lies inside parts, less
the resolution times the sum of the squares of the parts' fractions of the volume.

The tuned constants here were chosen for the quality of the result, on the real graphs and the
families of generated ones that docs/communities.md lists. Each says which way it pulls.

References
----------
Traag, Waltman and van Eck, *From Louvain to Leiden: guaranteeing well-connected communities*.
Newman, *Equivalence between modularity optimization and maximum likelihood methods for community
detection*.
"""
