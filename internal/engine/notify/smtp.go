package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
)

// sendTimeout bounds one attempt. It is below initialRetryDelay, so attempts at the same mail never overlap.
const sendTimeout = 30 * time.Second

var (
	defaultPorts = map[string]string{"smtp": "587", "smtps": "465"}
	// The host names to which the library sends a password without TLS.
	loopbackNames = []string{"localhost", "127.0.0.1", "::1"}
)

// SMTP holds the connection settings of a mail server.
type SMTP struct {
	host        string
	port        int
	user        *url.Userinfo
	implicitTLS bool // TLS from the first byte
	startTLS    mail.TLSPolicy
	tlsConfig   *tls.Config
}

// ParseSMTP reads an smtp:// or smtps:// URL. Its errors never quote it, since it may hold a password.
// If roots is nil, the system's are used.
func ParseSMTP(text string, roots *x509.CertPool) (*SMTP, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" ||
		strings.Trim(u.Path, "/") != "" || u.Fragment != "" {
		return nil, errors.New("expected smtp://user:password@host:587 or smtps://user:password@host:465, " +
			"with any / ? # % or space in the password percent-encoded")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16)
	if err != nil || port == 0 {
		return nil, errors.New("the port must be between 1 and 65535")
	}
	host, err := encodeDomain(strings.ToLower(u.Hostname()))
	if err != nil {
		return nil, errors.New("the host is not a valid internationalized domain name")
	}
	s := &SMTP{
		host: host, port: int(port), user: u.User, implicitTLS: u.Scheme == "smtps", startTLS: mail.TLSOpportunistic,
	}
	s.tlsConfig = &tls.Config{ServerName: s.host, RootCAs: roots, MinVersion: tls.VersionTLS12}
	hasRemoteCredentials := s.user != nil && !slices.Contains(loopbackNames, s.host)
	switch {
	case u.RawQuery != "" && (u.RawQuery != "starttls=off" || s.implicitTLS):
		return nil, errors.New("the only option is ?starttls=off, on an smtp:// URL")
	case u.RawQuery != "" && hasRemoteCredentials:
		return nil, errors.New("?starttls=off would send the password in the clear; remove one of the two")
	case u.RawQuery != "" || s.implicitTLS:
		s.startTLS = mail.NoTLS
	case hasRemoteCredentials:
		s.startTLS = mail.TLSMandatory
	}
	return s, nil
}

// send returns nil once the server has accepted the message.
func (s *SMTP) send(ctx context.Context, message *mail.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	options := []mail.Option{
		mail.WithPort(s.port), mail.WithTimeout(sendTimeout),
		mail.WithTLSPolicy(s.startTLS), mail.WithTLSConfig(s.tlsConfig),
		// The library honors a context only while it dials, and leaves the connection open if the login fails.
		mail.WithDialContextFunc(func(_ context.Context, network, _ string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(s.host, strconv.Itoa(s.port)))
			if err != nil {
				return nil, err
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			if s.implicitTLS {
				return tls.Client(conn, s.tlsConfig), nil
			}
			return conn, nil
		}),
	}
	if s.user != nil {
		password, _ := s.user.Password()
		options = append(options, mail.WithUsername(s.user.Username()), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin))
	}
	client, err := mail.NewClient(s.host, options...)
	if err == nil {
		err = dialAndSend(ctx, client, message)
	}
	if message.IsDelivered() {
		return nil // even if the RSET after it failed
	}
	return err
}

// dialAndSend is DialAndSendWithContext, but it sends a non-ASCII address only to a server with SMTPUTF8 (RFC 6531).
func dialAndSend(ctx context.Context, client *mail.Client, message *mail.Msg) error {
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return fmt.Errorf("dial failed: %w", err)
	}
	defer client.CloseWithSMTPClient(session) //nolint:errcheck // the result of QUIT does not affect the message
	needsUTF8 := hasNonASCII(message.GetFrom()[0].Address + message.GetTo()[0].Address)
	if hasUTF8, _ := session.Extension("SMTPUTF8"); needsUTF8 && !hasUTF8 {
		return errors.New("the mail server does not support SMTPUTF8, " +
			"which an address with a non-ASCII local part requires")
	}
	return client.SendWithSMTPClient(session, message)
}

// unknownMailboxReply matches a SendError whose reply starts with the enhanced status code for a mailbox that does not
// exist (5.1.1), has moved (5.1.6) or has a null MX (5.1.10). SendError.EnhancedStatusCode also matches in an IP
// address.
var unknownMailboxReply = regexp.MustCompile(`^[^:]*: 5\d\d "?#?5\.1\.(1|6|10)([^.\d]|$)`)

// isUnknownMailbox reports whether the server said that the recipient does not exist. A bare 550 does not: servers also
// send it for a relay policy or a bad sender, which the operator can fix.
func isUnknownMailbox(err error) bool {
	sendErr, ok := errors.AsType[*mail.SendError](err)
	return ok && sendErr.Reason == mail.ErrSMTPRcptTo && unknownMailboxReply.MatchString(sendErr.Error())
}
