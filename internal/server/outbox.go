package server

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/recado-dev/recado/internal/api/route/admin"
	"github.com/recado-dev/recado/internal/engine/outboxrelay"
)

// OutboxSettings holds the flags for the platform's own databases.
type OutboxSettings struct {
	Outbox []string `secret:"" sep:"none" placeholder:"URL" help:"A database of the platform whose table recado_outbox is drained: postgres://..., mysql://... or sqlite:PATH. Repeatable."`
}

func (s *Server) wireOutboxRelays(context.Context) error {
	roots, err := s.settings.loadRootCAs()
	if err != nil {
		return err
	}
	options := outboxrelay.Options{
		Store: s.store, Publisher: s.publisher, Clock: s.env.Clock, Log: s.env.Log,
		Roots: roots, ParseEvent: admin.ParseEvent,
	}
	for i, address := range outboxrelay.SplitAddresses(strings.Join(s.settings.Outbox, "\n")) {
		relay, err := outboxrelay.New(address, options)
		if err != nil {
			return fmt.Errorf("--outbox number %d: %w", i+1, err)
		}
		if slices.ContainsFunc(s.relays, func(other *outboxrelay.Relay) bool { return other.Name() == relay.Name() }) {
			relay.Close()
			return fmt.Errorf("--outbox names %s twice; give it once", relay.Name())
		}
		s.relays = append(s.relays, relay)
		isLeader := s.leases.RegisterSingleton(relay.LeaseName())
		s.producerStage.add(func(ctx context.Context) { relay.Run(ctx, isLeader) })
	}
	return nil
}
