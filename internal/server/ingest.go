package server

import (
	"github.com/recado-dev/recado/internal/engine/ingest"
)

func (s *Server) wireIngest() {
	s.publisher = ingest.New(s.store, s.cache, s.env.Clock, s.dispatcher)
	s.coreStage.add(s.publisher.Run)
}
