"""From a kernel's Python to machine code. Only this folder needs numba, and only on a first run.

`frontend` lowers each function, `entry` links them behind one C function, and `backend` makes an
object file of that for each target. numba has no type annotations, so its objects are `Any` here.
"""
