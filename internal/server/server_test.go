package server

import (
	"errors"
	"log/slog"
	"net"
	"testing"
)

func TestListenerFailureIsReportedToTheCaller(t *testing.T) {
	settings, err := ParseSettings("--listen=127.0.0.1:0", "--data-dir="+t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s, err := Start(t.Context(), settings, Environment{Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	s.listener.Close()
	if err := <-s.ListenerErrors; !errors.Is(err, net.ErrClosed) {
		t.Errorf("Failed = %v, expected the listener's error", err)
	}
	if err := s.Stop(t.Context()); err != nil {
		t.Error(err)
	}
}
