package client_test

import (
	"context"
	"log"
	"log/slog"
	"os"
	"testing"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/testkit"
	"github.com/recado-dev/recado/rest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// must returns value, and panics if err is not nil.
func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// startExampleServer starts a server that has the workspace acme, its member mem_7 and the type contact.created.
func startExampleServer() (url, adminKey string) {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "recado-example"))
	settings := must(server.ParseSettings(append(testkit.Database{Dir: dir}.Flags(), testkit.AllowLoopback)...))
	node := must(server.Start(ctx, settings, server.Environment{Log: slog.New(slog.DiscardHandler)}))
	testkit.AtExit(func() {
		_ = node.Stop(ctx)
		_ = os.RemoveAll(dir)
	})
	admin := must(client.NewAdmin(node.URL, testkit.AdminKey))
	must(admin.PutEventType(ctx, "contact.created", rest.EventTypeInput{}))
	must(admin.PutWorkspace(ctx, "acme", rest.WorkspaceInput{}))
	must(admin.PutMember(ctx, "acme", "mem_7", rest.MemberInput{Scopes: &[]string{"*"}}))
	return node.URL, testkit.AdminKey
}
