"""The page that a sweep writes: every answered issue, arranged by what to do next."""
