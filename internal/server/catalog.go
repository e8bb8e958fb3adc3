package server

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/recado-dev/recado/internal/api/route/admin"
	"github.com/recado-dev/recado/internal/catalogfile"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/catalog"
	"github.com/recado-dev/recado/internal/storage/store"
)

func (s *Server) applyCatalogFile(ctx context.Context) error {
	if s.settings.Catalog == "" {
		return nil
	}
	file, err := catalogfile.Read(s.settings.Catalog)
	if err != nil {
		return fmt.Errorf("--catalog: %w", err)
	}
	changes, err := admin.ApplyCatalog(ctx, s.catalog, file.Catalog, false)
	if err != nil {
		return fmt.Errorf("--catalog: %w", file.AddLineNumbers(err))
	}
	createdCount := 0
	for _, change := range changes {
		if len(change.Fields) == 0 {
			createdCount++
		} else {
			s.env.Log.Info("catalog entry changed", "kind", change.Kind, "name", change.Name,
				"fields", slices.Sorted(maps.Keys(change.Fields)))
		}
	}
	s.env.Log.Info("catalog applied", "file", s.settings.Catalog, "created", createdCount,
		"changed", len(changes)-createdCount)
	return nil
}

// CheckCatalog returns the errors that a server would, by applying the catalog to a temporary database.
func CheckCatalog(ctx context.Context, file *catalogfile.File) error {
	dir, err := os.MkdirTemp("", "recado-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := store.Open(ctx, store.Options{DataDir: dir})
	if err != nil {
		return err
	}
	defer db.Close()
	catalogService := &catalog.Service{Dependencies: service.Dependencies{Store: db}}
	_, err = admin.ApplyCatalog(ctx, catalogService, file.Catalog, true)
	return file.AddLineNumbers(err)
}
