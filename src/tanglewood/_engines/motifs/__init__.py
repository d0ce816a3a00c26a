"""Motif plans and the kernels that count and find their copies.

References
----------
*A classification of well-behaved graph clustering schemes*: what is counted; `flat`, `families`.
Chiba and Nishizeki, *Arboricity and subgraph listing algorithms*: `triangles`, `cliques`.
Jain and Seshadhri, *The power of pivoting for exact clique counting*: `cliques`.
Curticapean, Dell and Marx, *Homomorphisms are a good basis for counting small subgraphs*:
`formulas`, `programs`.
Gustavson, *Two fast algorithms for sparse matrices*: the product by rows in `algebra`.
Grochow and Kellis, *Network motif discovery using subgraph enumeration and symmetry-breaking*, and
Mawhirter and Wu, *AutoMine*: `plans`, `listing`.
Jamshidi, Mahadasa and Vora, *Peregrine: a pattern-aware graph mining system*: `search`.
McKay and Piperno, *Practical graph isomorphism, II*: the colour refinement in `patterns`.
Tarjan, *Depth-first search and linear graph algorithms*: the bridges in `walks`.

`support` is this package's own: the flat scheme of the first, at each threshold.
"""
