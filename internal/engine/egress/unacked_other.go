//go:build !linux

package egress

// countUnackedBytes needs Linux's SIOCOUTQ.
func (*socket) countUnackedBytes() (count int, isKnown bool) { return 0, false }
