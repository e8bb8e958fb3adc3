package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/recado-dev/recado/internal/testkit"
)

const (
	postgres = "postgres"

	plainType  = "bench.plain"
	schemaType = "bench.checked"
	fillType   = "bench.fill"
)

type object = map[string]any

// server is a running recado or relay.
type server struct {
	url  string
	cmd  *exec.Cmd
	stop func()
}

func (b *bench) startProcess(program string, args ...string) *server {
	s := &server{cmd: exec.Command(program, args...)}
	output := &testkit.Buffer{}
	s.cmd.Stderr = output
	panicOnError(s.cmd.Start())
	s.stop = sync.OnceFunc(func() {
		_ = s.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
		_ = s.cmd.Wait()
	})
	b.addCleanup(s.stop)
	for deadline := time.Now().Add(testkit.WaitTimeout); s.url == ""; s.url = testkit.ParseListeningURL(output.String()) {
		if time.Now().After(deadline) {
			panicOnError(fmt.Errorf("the server did not start: %s", output))
		}
		b.sleep(200 * time.Microsecond)
	}
	return s
}

func (b *bench) newDatabase(store string) testkit.Database {
	if store != postgres {
		dir := must(os.MkdirTemp(b.dir, "data"))
		b.addCleanup(func() { _ = os.RemoveAll(dir) })
		return testkit.Database{Dir: dir}
	}
	db := testkit.Database{URL: must(b.postgres.NewSchema(b.ctx))}
	b.addCleanup(func() { // so that its vacuuming and dirty pages do not slow the next run
		if conn, err := pgx.Connect(b.ctx, db.URL); err == nil {
			_, _ = conn.Exec(b.ctx, "DROP SCHEMA "+conn.Config().RuntimeParams["search_path"]+" CASCADE")
			_, _ = conn.Exec(b.ctx, "CHECKPOINT")
			conn.Close(b.ctx)
		}
	})
	return db
}

func (b *bench) measureDiskUsage(db testkit.Database) (size int64) {
	if db.URL == "" {
		panicOnError(filepath.Walk(db.Dir, func(_ string, file fs.FileInfo, err error) error {
			if err == nil {
				size += file.Size()
			}
			return err
		}))
		return size
	}
	conn := must(pgx.Connect(b.ctx, db.URL))
	defer conn.Close(b.ctx)
	panicOnError(conn.QueryRow(b.ctx, `SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
		WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace`).Scan(&size))
	return size
}

// startServer starts recado with default settings, except for its listen address and permission to deliver to loopback.
func (b *bench) startServer(db testkit.Database, flags ...string) *server {
	return b.startProcess(b.binary, slices.Concat([]string{"serve", testkit.AllowLoopback}, db.Flags(), flags)...)
}

// startFreshServer starts recado on a new database, with the benchmark's catalog.
func (b *bench) startFreshServer(store string, flags ...string) *server {
	return b.applyCatalog(b.startServer(b.newDatabase(store), flags...))
}

func (*bench) applyCatalog(s *server) *server {
	text, number := object{"type": "string", "maxLength": 100}, object{"type": "number"}
	s.call(testkit.AdminKey, http.MethodPut, "/admin/v1/catalog", object{
		"event_types": object{plainType: object{}, fillType: object{}, schemaType: object{"data_schema": object{
			"type": "object", "required": []string{"n", "t"},
			"properties": object{
				"n": object{"type": "integer", "minimum": 0}, "t": number,
				"field_00": text, "field_01": text, "field_03": number,
			},
		}}},
		"policies": object{"short_delay": object{"delays": []string{"100ms"}}},
	})
	return s
}

var client = &http.Client{Timeout: testkit.WaitTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

func (s *server) tryCall(key, method, path string, body any) ([]byte, error) {
	var payload []byte
	if body != nil {
		payload = must(json.Marshal(body))
	}
	request := must(http.NewRequest(method, s.url+path, bytes.NewReader(payload)))
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %s: %s %s", method, path, response.Status, responseBody)
	}
	return responseBody, err
}

func (s *server) call(key, method, path string, body any) []byte {
	return must(s.tryCall(key, method, path, body))
}

// timeCall returns the duration of a call.
func (s *server) timeCall(key, method, path string, body any) time.Duration {
	started := time.Now()
	s.call(key, method, path, body)
	return time.Since(started)
}

// customer is a workspace's API key and the API path of its first subscription.
type customer struct {
	key  string
	path string
}

// addWorkspaces creates the workspaces of a load. Each gets one subscription per element of settings, and subscription
// i posts to the receiver's path i.
func (s *server) addWorkspaces(l load, target *receiver, settings ...object) []customer {
	customers := make([]customer, max(l.workspaceCount, 1))
	var group errgroup.Group
	group.SetLimit(8)
	for i := range customers {
		group.Go(func() (err error) {
			customers[i], err = s.addWorkspace(l.workspacePrefix+"w"+strconv.Itoa(i), target, settings)
			return err
		})
	}
	panicOnError(group.Wait())
	return customers
}

func (s *server) addWorkspace(id string, target *receiver, settings []object) (c customer, err error) {
	var created struct{ Data struct{ ID, Token string } }
	create := func(key, method, path string, body object) {
		responseBody, callErr := s.tryCall(key, method, path, body)
		err = errors.Join(err, callErr, json.Unmarshal(responseBody, &created))
	}
	create(testkit.AdminKey, http.MethodPut, "/admin/v1/workspaces/"+id, object{})
	create(testkit.AdminKey, http.MethodPost, "/admin/v1/workspaces/"+id+"/keys", object{"scopes": []string{"*"}})
	c.key = created.Data.Token
	for i, setting := range settings {
		subscription := object{"url": target.formatURL(i), "events": []string{"*"}, "include_data": true}
		maps.Copy(subscription, setting)
		create(c.key, http.MethodPost, "/api/v1/webhooks", subscription)
		if i == 0 {
			c.path = "/api/v1/webhooks/" + created.Data.ID
		}
	}
	return c, err
}

// newDefaultSettings returns the settings of count default subscriptions.
func newDefaultSettings(count int) []object { return make([]object, count) }
