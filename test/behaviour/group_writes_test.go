package behaviour_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/testkit"
)

func TestGroupWritesCommitsAllOrNothing(t *testing.T) {
	testkit.RunOnBothDatabases(t, func(t *testing.T, db testkit.Database) {
		s, err := store.Open(t.Context(), store.Options{
			DataDir: db.Dir, DatabaseURL: db.URL, MasterKey: new(secrets.NewKey()),
		})
		testkit.AssertNoError(t, err)
		t.Cleanup(func() { s.Close() })
		sqlDB := db.Open(t)
		errInjected := errors.New("injected")
		callbackCount := 0
		insertRow := func(ctx context.Context, id string) error {
			return s.Write(ctx, func(tx *store.Tx) error {
				tx.AfterCommit(func() { callbackCount++ })
				row := &store.IdempotencyRecord{
					ID: []byte(id), RequestHash: []byte(id), EncryptedResponse: []byte(id), ExpiresAt: time.Now(),
				}
				_, err := tx.InsertIdempotencyRecord(row, time.Now())
				return err
			})
		}
		assertCommitted := func(name string, expected int) {
			t.Helper()
			testkit.AssertEqual(t, "rows "+name, testkit.QueryCount(t, sqlDB, "SELECT count(*) FROM replays"), expected)
			testkit.AssertEqual(t, "AfterCommit calls "+name, callbackCount, expected)
		}

		for name, fail := range map[string]func(context.Context) error{
			"after an error": func(context.Context) error { return errInjected },
			"after a panic":  func(context.Context) error { panic(errInjected) },
			"after an ignored Write error": func(ctx context.Context) error {
				err := s.Write(ctx, func(*store.Tx) error { return errInjected })
				if errors.Is(err, errInjected) {
					return nil
				}
				return err
			},
		} {
			err := func() (err error) {
				defer func() {
					if recovered, ok := recover().(error); ok {
						err = recovered
					}
				}()
				return s.GroupWrites(t.Context(), func(ctx context.Context) error {
					return errors.Join(insertRow(ctx, name), fail(ctx))
				})
			}()
			testkit.AssertEqual(t, "errors.Is(err, errInjected) "+name, errors.Is(err, errInjected), true)
			testkit.AssertEqual(t, "error message "+name, err.Error(), errInjected.Error())
			assertCommitted(name, 0)
		}

		testkit.AssertNoError(t, s.GroupWrites(t.Context(), func(ctx context.Context) error {
			// On SQLite this would deadlock if the group held the writer before its first Write.
			testkit.AssertNoError(t, insertRow(t.Context(), "outside"))
			testkit.AssertNoError(t, insertRow(ctx, "first"))
			testkit.AssertNoError(t, s.GroupWrites(ctx, func(ctx context.Context) error { return insertRow(ctx, "nested") }))
			assertCommitted("before the commit", 1)
			return nil
		}))
		assertCommitted("after the commit", 3)
	})
}
