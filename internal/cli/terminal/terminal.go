// Package terminal prints the output of the commands: tables and text, or JSON Lines for scripts.
// Much of it comes from customers and their receivers, so control characters are escaped.
package terminal

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Printer writes to one stream. After a failed write it discards output, and Err returns the error.
type Printer struct {
	// JSON prints each result as one JSON object per line.
	JSON bool

	out        io.Writer
	isTerminal bool
	useColor   bool
	err        error
}

// New returns a printer, which uses color if out is a terminal and NO_COLOR is not set.
func New(out io.Writer) *Printer {
	p := &Printer{out: out}
	if file, ok := out.(*os.File); ok {
		info, err := file.Stat()
		term := os.Getenv("TERM")
		p.isTerminal = err == nil && info.Mode()&os.ModeCharDevice != 0 && term != "" && term != "dumb"
	}
	p.useColor = p.isTerminal && os.Getenv("NO_COLOR") == ""
	return p
}

func (p *Printer) Write(text []byte) (n int, err error) {
	if p.err == nil {
		n, p.err = p.out.Write(text)
	}
	return n, p.err
}

// Err returns the error of the first write that failed.
func (p *Printer) Err() error { return p.err }

// PrintLine prints a line. The format is trusted; string, error and [Styled] arguments are sanitized.
func (p *Printer) PrintLine(format string, args ...any) {
	sanitized := slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			sanitized[i] = Sanitize(arg)
		case error:
			sanitized[i] = Sanitize(arg.Error())
		case Styled:
			text := Sanitize(arg.text)
			if p.useColor {
				text = "\x1b[" + arg.ansiCode + "m" + text + "\x1b[0m"
			}
			sanitized[i] = text
		}
	}
	fmt.Fprintf(p, format+"\n", sanitized...)
}

// SetStatus replaces the status line; empty text clears it. It does nothing unless the stream is a terminal.
func (p *Printer) SetStatus(text string) {
	if p.isTerminal {
		fmt.Fprint(p, "\r\x1b[K", Sanitize(text))
	}
}

// Styled is text with an ANSI style.
type Styled struct{ ansiCode, text string }

// Bold marks a heading.
func Bold(text string) Styled { return Styled{"1", text} }

// Dim marks a detail.
func Dim(text string) Styled { return Styled{"2", text} }

// Success marks a successful result.
func Success(text string) Styled { return Styled{"32", text} }

// Failure marks a failed result.
func Failure(text string) Styled { return Styled{"31", text} }

// Accent marks something to open or copy.
func Accent(text string) Styled { return Styled{"36", text} }

// StyleResult marks text as a success or a failure.
func StyleResult(isSuccess bool, text string) Styled {
	if isSuccess {
		return Success(text)
	}
	return Failure(text)
}

// Sanitize escapes the characters that would move the cursor, start an escape sequence or reorder a line.
func Sanitize(text string) string {
	var result strings.Builder
	for _, r := range text { // invalid UTF-8 becomes U+FFFD
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			result.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			result.WriteRune(r)
		}
	}
	return result.String()
}

// Truncate collapses whitespace and truncates text to maxRunes characters.
func Truncate(text string, maxRunes int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > maxRunes {
		runes = append(runes[:maxRunes-1], '…')
	}
	return string(runes)
}

// FormatCount formats a number with its noun: 1 event, 2 events.
func FormatCount(count int, singular, plural string) string {
	if count == 1 {
		return "1 " + singular
	}
	return strconv.Itoa(count) + " " + plural
}
