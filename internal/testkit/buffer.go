package testkit

import (
	"bytes"
	"strings"
	"sync"
	"testing"
)

// Buffer is an output buffer that is safe for concurrent use.
type Buffer struct {
	mu      sync.Mutex
	content bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.content.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.content.String()
}

// Tail returns the last 4000 bytes, for failure messages.
func (b *Buffer) Tail() string {
	text := b.String()
	return text[max(0, len(text)-4000):]
}

// WaitForText waits until the output contains substring.
func (b *Buffer) WaitForText(t testing.TB, substring string) {
	t.Helper()
	WaitUntil(t, "the output to contain: "+substring, func() bool { return strings.Contains(b.String(), substring) })
}
