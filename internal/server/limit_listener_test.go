package server

import (
	"testing"
)

func TestConnectionLimitReservesFileDescriptors(t *testing.T) {
	for fileLimit, expected := range map[int]int{1 << 20: 4096, 8192: 3840, 4096: 1024, 1024: 256} {
		if actual := computeConnectionLimit(4096, fileLimit); actual != expected {
			t.Errorf("with %d files, the limit is %d, expected %d", fileLimit, actual, expected)
		}
	}
}
