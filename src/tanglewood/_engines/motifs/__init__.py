"""Counting and finding the copies of motifs in a network. docs/internals/motifs.md is the guide.

Three kinds of thing are numbered here. An *item* is a position in the input. A *vertex* is an item
renumbered by rising degree. A *row* is one vertex's row in the symmetric matrix of pair counts.

References
----------
*A classification of well-behaved graph clustering schemes*: what is counted; `flat`, `families`.
Chiba and Nishizeki, *Arboricity and subgraph listing algorithms*: `triangles`, `cliques`.
Jain and Seshadhri, *The power of pivoting for exact clique counting*: `pivoting`.
Curticapean, Dell and Marx, *Homomorphisms are a good basis for counting small subgraphs*:
`formulas`, `programs`.
Gustavson, *Two fast algorithms for sparse matrices*: the product by rows in `formula_counter`.
Grochow and Kellis, *Network motif discovery using subgraph enumeration and symmetry-breaking*, and
Mawhirter and Wu, *AutoMine*: `matching_order`, `listing`.
Jamshidi, Mahadasa and Vora, *Peregrine: a pattern-aware graph mining system*: `search`.
McKay and Piperno, *Practical graph isomorphism, II*: the colour refinement in `symmetry`.
Tarjan, *Depth-first search and linear graph algorithms*: `bridges`.

`support` is this package's own: the flat scheme of the first, at each threshold.
"""
