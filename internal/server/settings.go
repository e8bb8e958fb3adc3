package server

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/recado-dev/recado/internal/engine/egress"
	"github.com/recado-dev/recado/internal/secrets"
	"github.com/recado-dev/recado/internal/storage/store"
	"github.com/recado-dev/recado/internal/strictjson"
	"github.com/recado-dev/recado/internal/timefmt"
)

const minAdminKeyLength = 24

// DatabaseSettings holds the flags that select the database.
type DatabaseSettings struct {
	DataDir  string `default:"./recado-data" placeholder:"DIR" help:"Directory of the SQLite database and the generated master key."`
	Database string `secret:"" placeholder:"URL" help:"A postgres:// URL, in place of the data directory. Any number of nodes may share it."`
}

// MasterKeys holds the flags for the keys that decrypt the stored secrets.
type MasterKeys struct {
	MasterKey         string `secret:"" placeholder:"HEX" help:"64 hex digits that encrypt secrets at rest. Generated for a data directory; required with --database."`
	PreviousMasterKey string `secret:"" placeholder:"HEX" help:"The old master key, while changing to a new one."`
}

// Settings holds the flags of recado serve. A flag tagged secret can also be read from a file (see FlagOptions).
type Settings struct {
	Listen           string `default:"127.0.0.1:8080" placeholder:"ADDRESS" help:"Address for the APIs and the panel."`
	DatabaseSettings `embed:""`
	AdminKey         string `secret:"" placeholder:"KEY" help:"An admin key of 24 characters or more. With none, the first start generates one and prints it."`
	MasterKeys       `embed:""`
	PublicURL        string `placeholder:"URL" help:"How users reach this server, for links. Default: from --listen."`
	Brand            string `default:"Recado" help:"Prefix of the branded headers, and the name in the panel and in mail."`
	Catalog          string `placeholder:"FILE" help:"A YAML or JSON file of event types and policies, applied at start."`

	AllowNetwork []string `placeholder:"CIDR" help:"Private networks that every workspace may deliver to, by http too."`
	CAFile       string   `name:"ca-file" placeholder:"FILE" help:"PEM certificates to trust for receivers, the mail server and outboxes, beside the system's."`
	EgressProxy  string   `secret:"" placeholder:"URL" help:"An HTTP proxy for deliveries. It is asked to CONNECT to the checked address."`

	Retention       timefmt.Duration `default:"30d" help:"Finished events and their log are removed after this."`
	ShutdownTimeout timefmt.Duration `default:"15s" help:"How long a stop waits for requests and attempts in flight."`
	RevealSecrets   bool             `help:"Let a member with webhooks:write show a secret again in the panel."`

	OutboxSettings    `embed:""`
	MailSettings      `embed:""`
	PanelSettings     `embed:""`
	OperationSettings `embed:""`
}

// FlagOptions gives every flag an environment variable (--data-dir is RECADO_DATA_DIR), and a secret one its _FILE
// form.
func FlagOptions() []kong.Option {
	return []kong.Option{kong.DefaultEnvars("RECADO"), kong.Resolvers(kong.ResolverFunc(readSecretFile))}
}

//nolint:nilnil // to kong, nil means that the resolver has no value
func readSecretFile(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if !flag.Tag.Has("secret") || len(flag.Envs) == 0 {
		return nil, nil
	}
	variable := flag.Envs[0] + "_FILE"
	path := os.Getenv(variable)
	if path == "" {
		return nil, nil
	}
	if os.Getenv(flag.Envs[0]) != "" {
		return nil, fmt.Errorf("both %s and %s are set; unset one", flag.Envs[0], variable)
	}
	text, err := os.ReadFile(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	value := strings.TrimSpace(string(strictjson.TrimBOM(text)))
	if value == "" {
		return nil, fmt.Errorf("%s: %s is empty", variable, path)
	}
	return value, nil
}

// ParseSettings reads the flags of recado serve.
func ParseSettings(args ...string) (settings Settings, err error) {
	parser, err := kong.New(&settings, FlagOptions()...)
	if err == nil {
		_, err = parser.Parse(args)
	}
	return settings, err
}

// BuildStoreOptions validates the database settings and keys, and converts them to store.Options.
func (d DatabaseSettings) BuildStoreOptions(keys MasterKeys) (options store.Options, err error) {
	options = store.Options{DataDir: d.DataDir, DatabaseURL: strings.TrimSpace(d.Database)}
	scheme, _, _ := strings.Cut(options.DatabaseURL, "://")
	if options.DatabaseURL != "" && scheme != "postgres" && scheme != "postgresql" {
		return options, errors.New("--database must be a postgres:// URL; for SQLite, leave it out and use --data-dir")
	}
	parseKey := func(flag, text string) *secrets.Key {
		if text == "" {
			return nil
		}
		key, parseErr := secrets.ParseKey(text)
		if parseErr != nil {
			err = fmt.Errorf("%s: %w", flag, parseErr)
		}
		return &key
	}
	options.MasterKey = parseKey("--master-key", keys.MasterKey)
	options.PreviousMasterKey = parseKey("--previous-master-key", keys.PreviousMasterKey)
	return options, err
}

// validate also normalizes the values that it checks.
func (s *Settings) validate() error {
	s.AdminKey = strings.TrimSpace(s.AdminKey)
	s.Brand = strings.TrimSpace(s.Brand)
	s.PublicURL = strings.TrimRight(strings.TrimSpace(s.PublicURL), "/")
	publicURL, err := url.Parse(s.PublicURL)
	switch {
	case s.AdminKey != "" && len(s.AdminKey) < minAdminKeyLength:
		return fmt.Errorf("--admin-key must have %d characters or more; generate one with: openssl rand -hex 24",
			minAdminKeyLength)
	case s.PublicURL != "" && (err != nil || !isWebURL(publicURL) ||
		publicURL.Path != "" || publicURL.RawQuery != "" || publicURL.User != nil):
		return errors.New("--public-url must be an origin with no path, such as https://webhooks.example.com")
	case !strings.ContainsFunc(s.Brand, func(r rune) bool { return r < unicode.MaxASCII && unicode.IsLetter(r) }) ||
		strings.ContainsFunc(s.Brand, unicode.IsControl):
		return errors.New("--brand starts the names of headers, " +
			"so it must have a letter from A to Z and no control character")
	case strings.EqualFold(s.Brand, "webhook"):
		return errors.New("--brand cannot be Webhook, whose signature header is the Standard Webhooks one; choose another")
	case time.Duration(s.Retention) < time.Second:
		return errors.New("--retention must be at least 1s; the default is 30d")
	default:
		return nil
	}
}

func isWebURL(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func (s *Settings) buildEgressOptions() (options egress.Options, err error) {
	for _, text := range s.AllowNetwork {
		network, err := egress.ParseNetwork(text)
		if err != nil {
			return options, fmt.Errorf("--allow-network: %w", err)
		}
		options.Networks = append(options.Networks, network)
	}
	if s.EgressProxy != "" {
		options.Proxy, err = url.Parse(strings.TrimSpace(s.EgressProxy))
		if err != nil || !isWebURL(options.Proxy) {
			return options, errors.New("--egress-proxy must be a URL such as http://user:password@proxy.example.com:3128")
		}
	}
	options.Roots, err = s.loadRootCAs()
	return options, err
}

// loadRootCAs returns the system's certificates and those of --ca-file, or nil for the system's alone.
func (s *Settings) loadRootCAs() (*x509.CertPool, error) {
	if s.CAFile == "" {
		return nil, nil //nolint:nilnil // as crypto/tls takes it
	}
	pem, err := os.ReadFile(s.CAFile)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	system, _ := x509.SystemCertPool() // nil if the system has none
	roots := cmp.Or(system, x509.NewCertPool())
	if !roots.AppendCertsFromPEM(strictjson.TrimBOM(pem)) {
		return nil, fmt.Errorf("--ca-file: %s holds no PEM certificate; it must have a BEGIN CERTIFICATE block", s.CAFile)
	}
	return roots, nil
}

// isClustered reports whether other nodes may share the database.
func (s *Settings) isClustered() bool { return strings.TrimSpace(s.Database) != "" }
