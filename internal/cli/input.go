package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/recado-dev/recado/internal/webhook"
)

// openInput opens a file, or standard input if path is "-".
func openInput(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(path) //nolint:gosec // the user names the file
}

// readInput reads a file or standard input. The limit is that of a batch, since an event may be indented.
func readInput(path string) ([]byte, error) {
	source, err := openInput(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	text, err := io.ReadAll(io.LimitReader(source, webhook.MaxBatchBytes+1))
	if len(text) > webhook.MaxBatchBytes {
		return nil, fmt.Errorf("%s exceeds the limit of %d bytes", path, webhook.MaxBatchBytes)
	}
	return text, err
}
