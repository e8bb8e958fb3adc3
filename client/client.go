// Package client calls a Recado server: [Admin] as the platform, and [Customer] as one of its workspaces.
// It needs only the standard library.
//
// A request that fails with a transient error is retried, and retries are idempotent: an event gets its ID, and a
// customer's POST or a key creation its Idempotency-Key, before the first attempt. An error response is an [*Error].
package client

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
)

const (
	defaultRetries = 4
	requestTimeout = time.Minute // longer than a long poll

	adminPathPrefix    = "/admin/v1"
	customerPathPrefix = "/api/v1"
)

// Option configures a client.
type Option func(*connection)

// WithHTTPClient replaces the default, whose timeout is one minute per attempt. Redirects are never followed.
func WithHTTPClient(client *http.Client) Option {
	return func(c *connection) { c.httpClient = *client }
}

// WithRetries sets the maximum number of retries of a request. The default is 4.
func WithRetries(count int) Option { return func(c *connection) { c.maxRetries = count } }

// WithRetryHook sets a function that is called with the error and the delay before each retry.
func WithRetryHook(hook func(cause error, delay time.Duration)) Option {
	return func(c *connection) { c.onRetry = hook }
}

// connection is the address of one of a server's APIs, with the credentials and the retry settings.
type connection struct {
	baseURL    string
	pathPrefix string
	header     http.Header
	httpClient http.Client
	maxRetries int
	onRetry    func(error, time.Duration)
}

func newConnection(serverURL, pathPrefix, key string, options []Option) (*connection, error) {
	baseURL := strings.TrimRight(strings.TrimSpace(serverURL), "/")
	parsed, err := url.Parse(baseURL)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" ||
		parsed.User != nil || strings.ContainsAny(baseURL, "?#") {
		return nil, errors.New("the server's URL must be like https://webhooks.example.com or http://127.0.0.1:8080")
	}
	key = strings.TrimSpace(key)
	if key == "" || strings.ContainsFunc(key, unicode.IsControl) {
		return nil, errors.New("the key is empty, or has more than one line")
	}
	c := &connection{
		baseURL:    baseURL,
		pathPrefix: pathPrefix,
		header:     http.Header{"Authorization": {"Bearer " + key}, "User-Agent": {"recado-go"}},
		httpClient: http.Client{Timeout: requestTimeout, Transport: defaultTransport},
		maxRetries: defaultRetries,
		onRetry:    func(error, time.Duration) {},
	}
	for _, option := range options {
		option(c)
	}
	// Following a redirect would turn a POST into a GET, and its failure into a success.
	c.httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

// The standard transport keeps two idle connections to a host, so concurrent publishers would open one for each event.
var defaultTransport = &http.Transport{
	Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 128,
	IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 10 * time.Second,
}
