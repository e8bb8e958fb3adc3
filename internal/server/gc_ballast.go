package server

// ballast makes garbage collections less frequent. Go collects whenever the heap has doubled, and the live heap is a
// few megabytes under full load, so that would be hundreds of times a second. The ballast counts as heap but is never
// touched, so it uses no physical memory. Unlike a high GOGC, its overhead does not grow with the heap.
var ballast = make([]byte, 24<<20) //nolint:unused // only the allocation matters
