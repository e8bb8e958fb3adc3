package eventfile

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/webhook"
	"github.com/recado-dev/recado/rest"
)

// parsedLine is a line of the file, with its event or its parse error.
type parsedLine struct {
	number int
	size   int // in bytes
	event  rest.EventInput
	err    error
}

var errLineTooLong = fmt.Errorf("longer than the event size limit of %d bytes", webhook.MaxEventBytes)

// parseLines yields each non-blank line. A yielded error concerns the whole file and ends the sequence.
func (p *Publisher) parseLines(source io.Reader) iter.Seq2[parsedLine, error] {
	return func(yield func(parsedLine, error) bool) {
		decoded := transform.NewReader(source, unicode.BOMOverride(transform.Nop))
		reader := bufio.NewReaderSize(decoded, webhook.MaxEventBytes+len("\r\n"))
		keys := keyGenerator{label: p.Label, occurrences: map[fingerprint]uint32{}}
		for number, isFirst := 1, true; ; number++ {
			text, isTooLong, err := readLine(reader)
			if err != nil && !errors.Is(err, io.EOF) {
				yield(parsedLine{}, err)
				return
			}
			if isFirst && (string(text) == "{" || bytes.HasPrefix(text, []byte("["))) {
				yield(parsedLine{}, fmt.Errorf("line %d starts a JSON document, but each line must be one complete event; "+
					"convert it with: jq -c 'if type == \"array\" then .[] end'", number))
				return
			}
			if len(text) > 0 || isTooLong {
				line := parsedLine{number: number, size: len(text), err: errLineTooLong}
				if !isTooLong {
					line.event, line.err = p.parseEvent(text, keys)
				}
				isFirst = false
				if !yield(line, nil) {
					return
				}
			}
			if err != nil {
				return
			}
		}
	}
}

// readLine discards a line that does not fit in the reader's buffer.
func readLine(reader *bufio.Reader) (text []byte, isTooLong bool, err error) {
	text, err = reader.ReadSlice('\n')
	for errors.Is(err, bufio.ErrBufferFull) {
		text = nil
		isTooLong = true
		_, err = reader.ReadSlice('\n')
	}
	// Concatenated files have a byte-order mark at the start of each part.
	return bytes.TrimSpace(strictjson.TrimBOM(text)), isTooLong, err
}

func (p *Publisher) parseEvent(text []byte, keys keyGenerator) (event rest.EventInput, err error) {
	if err := strictjson.Unmarshal(text, &event); err != nil {
		if bytes.Contains(text, []byte("}\r{")) {
			err = errors.New("its events are separated by CR alone; save the file with LF or CRLF line endings")
		}
		return event, err
	}
	event.WorkspaceID = cmp.Or(event.WorkspaceID, p.Workspace)
	if event.ID == "" && event.IdempotencyKey == "" {
		event.IdempotencyKey, err = keys.generateKey(event)
	}
	return event, err
}

type fingerprint [16]byte

// keyGenerator derives an idempotency key from an event's content and the number of identical events before it.
// Unlike a line number, the key is stable when other lines are fixed, added or removed.
type keyGenerator struct {
	label       string
	occurrences map[fingerprint]uint32
}

func (k keyGenerator) generateKey(event rest.EventInput) (string, error) {
	content, err := strictjson.Marshal([]any{k.label, event})
	sum := sha256.Sum256(content)
	id := fingerprint(sum[:])
	k.occurrences[id]++
	return fmt.Sprintf("file:%x:%d", id, k.occurrences[id]), err
}
