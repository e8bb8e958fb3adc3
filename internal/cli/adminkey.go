package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/recado-dev/recado/internal/api/route/admin"
	"github.com/recado-dev/recado/internal/clock"
	"github.com/recado-dev/recado/internal/server"
	"github.com/recado-dev/recado/internal/service"
	"github.com/recado-dev/recado/internal/service/auth"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/rest"
)

type adminKeyCommand struct {
	Create adminKeyCreate `cmd:"" help:"Create an admin key. It needs only the database, so it restores access after a key is lost."`
}

type adminKeyCreate struct {
	server.DatabaseSettings
	Name        string `env:"-" help:"A name that identifies the key."`
	PublishOnly bool   `env:"-" help:"The key can only publish events."`
	JSON        bool   `env:"-" help:"Print the API representation of the key, not only its token."`
}

func (c *adminKeyCreate) Run(ctx context.Context) error {
	options, err := c.BuildStoreOptions(server.MasterKeys{})
	if err != nil {
		return err
	}
	db, err := store.OpenWithoutMigrating(ctx, options)
	if err != nil {
		return flattenError(err)
	}
	defer db.Close()
	input := rest.AdminKeyInput{Name: c.Name, PublishOnly: c.PublishOnly}
	authService := &auth.Service{Dependencies: service.Dependencies{Store: db, Clock: &clock.Clock{}}}
	key, err := admin.CreateAdminKey(ctx, authService, input)
	if err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(os.Stdout).Encode(key)
	}
	_, err = fmt.Println(key.Token)
	return err
}
