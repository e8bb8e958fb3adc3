package cli

import (
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/recado-dev/recado/client"
	"github.com/recado-dev/recado/internal/cli/terminal"
)

// Commands embed these flag groups, and kong passes the results of their Provide methods to the command's Run.

type outputFlags struct {
	JSON bool `name:"json" help:"Print JSON, one object per line."`
}

func (f *outputFlags) ProvidePrinter() *terminal.Printer {
	out := terminal.New(os.Stdout)
	out.JSON = f.JSON
	return out
}

type adminFlags struct {
	outputFlags
	URL      string `group:"connection" env:"RECADO_URL" default:"http://127.0.0.1:8080" help:"The server's base URL."`
	AdminKey string `group:"connection" env:"RECADO_ADMIN_KEY" secret:"" placeholder:"KEY" help:"The platform's admin key."`
	Retries  int    `group:"connection" env:"RECADO_RETRIES" default:"4" help:"Maximum retries of a request after a transient error."`
}

// getServerURL returns the value of --url, or "" if the command has no such flag.
func getServerURL(parsed *kong.Context) string {
	for _, flag := range parsed.Flags() {
		if flag.Name == "url" {
			return flag.Target.String()
		}
	}
	return ""
}

func (f *adminFlags) buildClientOptions() []client.Option {
	var lastRetryAt time.Time
	return []client.Option{client.WithRetries(f.Retries), client.WithRetryHook(func(cause error, _ time.Duration) {
		if time.Since(lastRetryAt) > 30*time.Second { // once per outage, not once per retry
			stderr.SetStatus("")
			stderr.PrintLine("recado: %s; retrying", cause)
		}
		lastRetryAt = time.Now()
	})}
}

func (f *adminFlags) ProvideAdmin() (*client.Admin, error) {
	if strings.TrimSpace(f.AdminKey) == "" {
		return nil, newUsageError("no admin key: set RECADO_ADMIN_KEY, or RECADO_ADMIN_KEY_FILE to a file that holds it")
	}
	return wrapUsageError(client.NewAdmin(f.URL, f.AdminKey, f.buildClientOptions()...))
}

type customerFlags struct {
	adminFlags
	Key       string `group:"connection" env:"RECADO_KEY" secret:"" placeholder:"KEY" help:"A workspace's API key or a personal token."`
	Workspace string `group:"connection" placeholder:"ID" help:"With --as and the admin key, instead of --key."`
	As        string `group:"connection" placeholder:"member:ID" help:"The principal to act as: member:ID or api_key:ID."`
}

func (f *customerFlags) ProvideCustomer() (*client.Customer, error) {
	if f.Workspace == "" && f.As == "" {
		if strings.TrimSpace(f.Key) == "" {
			return nil, newUsageError(
				"no key: set RECADO_KEY or RECADO_KEY_FILE, or use the admin key with --workspace ID --as member:ID")
		}
		return wrapUsageError(client.NewCustomer(f.URL, f.Key, f.buildClientOptions()...))
	}
	actorKind, actorID, _ := strings.Cut(f.As, ":")
	if f.Workspace == "" || actorID == "" || actorKind != "member" && actorKind != "api_key" {
		return nil, newUsageError("give both --workspace ID and --as member:ID or --as api_key:ID")
	}
	admin, err := f.ProvideAdmin()
	if err != nil {
		return nil, err
	} else if actorKind == "member" {
		return admin.AsMember(f.Workspace, actorID), nil
	}
	return admin.AsKey(f.Workspace, actorID), nil
}

// wrapUsageError marks the error of a client constructor as a usage error.
func wrapUsageError[T any](apiClient *T, err error) (*T, error) {
	if err != nil {
		return nil, usageError{err}
	}
	return apiClient, nil
}
