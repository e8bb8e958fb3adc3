package egress

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	maxHeaderBytes = 64 << 10
	// The status line alone decides an attempt, so the headers and the body after it get only these grace periods.
	headerGracePeriod = time.Second
	bodyGracePeriod   = 250 * time.Millisecond
)

var (
	errHeadersTooLong    = errors.New("the response headers are too long")
	errMalformedResponse = errors.New("malformed HTTP response")
)

// responseHead is a status line with the headers that could be parsed. http.ReadResponse is not used because it
// discards the status when a header is invalid.
type responseHead struct {
	status int
	header textproto.MIMEHeader
	// isComplete is false if the end of the headers was not found, and so neither was the body.
	isComplete bool
	keepAlive  bool
}

// readHead skips interim responses and returns the final one. It fails only without a complete final status line.
func (c *connection) readHead() (responseHead, error) {
	for {
		head, err := c.readStatusLine()
		if err != nil {
			return head, err
		}
		isInterim := head.status/100 == 1 && head.status != http.StatusSwitchingProtocols
		buffered, _ := c.reader.Peek(c.reader.Buffered())
		if !isInterim && !bytes.Contains(buffered, []byte("\r\n\r\n")) {
			_ = c.stream.SetReadDeadline(time.Now().Add(headerGracePeriod))
		}
		c.readHeaders(&head)
		if !isInterim {
			return head, nil
		}
	}
}

func (c *connection) readStatusLine() (responseHead, error) {
	const prefix = "HTTP/"
	line, err := c.reader.ReadString('\n')
	switch {
	case err != nil && c.readLimiter.N == 0:
		return responseHead{}, errHeadersTooLong
	case !strings.HasPrefix(line, prefix[:min(len(line), len(prefix))]):
		return responseHead{}, errMalformedResponse
	case err != nil:
		return responseHead{}, err
	}
	version, afterVersion, _ := strings.Cut(textproto.TrimString(line), " ")
	code, _, _ := strings.Cut(strings.TrimLeft(afterVersion, " "), " ")
	major, minor, isValidVersion := http.ParseHTTPVersion(version)
	status, err := strconv.Atoi(code)
	if !isValidVersion || err != nil || len(code) != 3 || status < 100 {
		return responseHead{}, errMalformedResponse
	}
	return responseHead{status: status, keepAlive: major == 1 && minor >= 1}, nil
}

// readHeaders skips invalid lines. After one, the framing is unreliable and the connection is not kept.
func (c *connection) readHeaders(head *responseHead) {
	parser := textproto.Reader{R: c.reader}
	header, err := parser.ReadMIMEHeader()
	isValid := err == nil
	for isInvalidHeaderLine(err) {
		var remaining textproto.MIMEHeader
		remaining, err = parser.ReadMIMEHeader()
		for name, values := range remaining {
			header[name] = append(header[name], values...)
		}
	}
	head.header, head.isComplete = header, err == nil
	options := header["Connection"]
	head.keepAlive = isValid && !httpguts.HeaderValuesContainsToken(options, "close") &&
		(head.keepAlive || httpguts.HeaderValuesContainsToken(options, "keep-alive"))
}

func isInvalidHeaderLine(err error) bool {
	_, isInvalid := errors.AsType[textproto.ProtocolError](err)
	return isInvalid
}

// readBody returns as much of the body as arrives within bodyGracePeriod, and whether the connection can be reused.
// Framing follows RFC 9112, section 6.3. Only a response with exactly one unambiguous length keeps the connection.
func (c *connection) readBody(head responseHead) (body []byte, isReusable bool) {
	encodings, lengths := head.header["Transfer-Encoding"], slices.Compact(head.header["Content-Length"])
	length, lengthErr := strconv.ParseUint(head.header.Get("Content-Length"), 10, 63)
	hasLength := len(encodings) == 0 && len(lengths) == 1 && lengthErr == nil
	switch {
	case !head.isComplete, head.status == http.StatusSwitchingProtocols:
		return nil, false
	case head.status == http.StatusNoContent, head.status == http.StatusNotModified, hasLength && length == 0:
		return nil, head.keepAlive && c.reader.Buffered() == 0
	}

	c.readLimiter.N = 2 * maxDrainBytes // with room for the framing of chunks
	_ = c.stream.SetReadDeadline(time.Now().Add(bodyGracePeriod))
	var isDelimited bool
	switch {
	case hasLength:
		body = make([]byte, min(length, maxDrainBytes))
		count, _ := io.ReadFull(c.reader, body)
		body, isDelimited = body[:count], count < maxDrainBytes && count == len(body)
	case httpguts.HeaderValuesContainsToken(encodings, "chunked"):
		body, isDelimited = c.readChunks()
		isDelimited = isDelimited && len(lengths) == 0 && len(encodings) == 1 && strings.EqualFold(encodings[0], "chunked")
	default:
		body, _ = io.ReadAll(io.LimitReader(c.reader, maxDrainBytes))
	}
	return body, isDelimited && head.keepAlive && c.reader.Buffered() == 0
}

// readChunks reads a chunked body and discards its trailers.
func (c *connection) readChunks() (body []byte, isComplete bool) {
	body, err := io.ReadAll(io.LimitReader(httputil.NewChunkedReader(c.reader), maxDrainBytes))
	if err != nil || len(body) == maxDrainBytes {
		return body, false
	}
	_, err = textproto.NewReader(c.reader).ReadMIMEHeader()
	return body, err == nil
}
