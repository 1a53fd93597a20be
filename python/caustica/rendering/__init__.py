"""`render`, and the frames that it returns.

`render` checks its arguments into `settings`. `local` takes the samples on this machine, and
`distributed` has each worker of a cluster do so. `merging` combines frames.
"""
