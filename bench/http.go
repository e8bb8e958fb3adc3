package main

import (
	"bufio"
	"bytes"
	"io"
	"net/http/httputil"
	"slices"
)

// message is one HTTP/1.1 request or response. The publishers and receivers use this minimal parser because they share
// cores with the sender: net/http's overhead would make every sender look closer to the relay than it is.
type message struct {
	startLine, body []byte
}

var contentLengthPrefix = []byte("Content-Length: ")

// read reuses the message's buffers. Both senders write Content-Length in this exact form, and chunk long responses.
func (m *message) read(r *bufio.Reader) error {
	var length int
	var chunked bool
	for first := true; ; first = false {
		line, err := r.ReadSlice('\n')
		switch {
		case err != nil:
			return err
		case first:
			m.startLine = append(m.startLine[:0], line...)
		case bytes.HasPrefix(line, contentLengthPrefix):
			length = parseLeadingNumber(line[len(contentLengthPrefix):])
		case bytes.HasPrefix(line, []byte("Transfer-Encoding")):
			chunked = true
		case len(line) <= len("\r\n") && chunked:
			return m.readChunks(r)
		case len(line) <= len("\r\n"):
			m.body = slices.Grow(m.body[:0], length)[:length]
			_, err := io.ReadFull(r, m.body)
			return err
		}
	}
}

func (m *message) readChunks(r *bufio.Reader) error {
	body := bytes.NewBuffer(m.body[:0])
	if _, err := body.ReadFrom(httputil.NewChunkedReader(r)); err != nil {
		return err
	}
	m.body = body.Bytes()
	_, err := r.Discard(len("\r\n")) // the empty trailer section
	return err
}

func parseLeadingNumber(text []byte) (number int) {
	for _, c := range text {
		if c < '0' || c > '9' {
			break
		}
		number = number*10 + int(c-'0')
	}
	return number
}

// parseNumberAfter returns the number that follows the first occurrence of marker, or -1.
func parseNumberAfter(text []byte, marker string) int {
	_, after, found := bytes.Cut(text, []byte(marker))
	if !found {
		return -1
	}
	return parseLeadingNumber(after)
}
