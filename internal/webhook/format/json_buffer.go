package format

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// timeLayout is RFC 3339 with milliseconds, for times in UTC.
const timeLayout = "2006-01-02T15:04:05.000Z"

// jsonBuffer builds JSON without reflection. Each method appends prefix verbatim, and then its value.
type jsonBuffer []byte

func (b jsonBuffer) appendRaw(prefix string) jsonBuffer { return append(b, prefix...) }

// appendString writes an empty string as null.
func (b jsonBuffer) appendString(prefix, value string) jsonBuffer {
	if value == "" {
		return b.appendRaw(prefix).appendRaw("null")
	}
	// The only error is invalid UTF-8, which publishing rejects.
	b, _ = jsontext.AppendQuote(b.appendRaw(prefix), value)
	return b
}

func (b jsonBuffer) appendTime(prefix string, value time.Time) jsonBuffer {
	return append(value.UTC().AppendFormat(b.appendRaw(prefix).appendRaw(`"`), timeLayout), '"')
}
