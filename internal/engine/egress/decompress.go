package egress

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"
	"unicode/utf8"
)

// decompressBody returns up to maxDrainBytes of a body that may be compressed and truncated. Requests have no
// Accept-Encoding, but some receivers compress regardless. A body that is not what encoding says is returned as it is.
func decompressBody(body []byte, encoding string) []byte {
	var reader io.Reader
	var err error
	encoding = strings.ToLower(encoding)
	switch {
	case bytes.HasPrefix(body, []byte("\x1f\x8b")): // gzip's magic number
		reader, err = gzip.NewReader(bytes.NewReader(body))
	case encoding == "deflate":
		reader, err = zlib.NewReader(bytes.NewReader(body))
		if err != nil { // some servers omit the zlib wrapper
			reader, err = flate.NewReader(bytes.NewReader(body)), nil
		}
	case (encoding == "br" || encoding == "zstd") && !utf8.Valid(body):
		return []byte("(body not shown: unsupported Content-Encoding " + encoding + ")")
	default:
		return body
	}
	if err != nil {
		return body
	}
	decompressed, err := io.ReadAll(io.LimitReader(reader, maxDrainBytes))
	if err != nil && len(decompressed) == 0 {
		return body
	}
	return decompressed
}
