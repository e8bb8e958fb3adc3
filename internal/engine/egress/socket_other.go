//go:build !unix

package egress

// hasInput reports whether data, a close or an error is pending. It may consume a byte.
func (s *socket) hasInput() bool { return s.pollWithDeadline() }
