"""The devices that trace paths, and the scheduler that drives them.

`protocol` is the interface that `cpu` and `cuda` implement, and `devices` picks one of them.
`planning` divides samples into passes, and `scheduler` runs those on any back end.
"""
