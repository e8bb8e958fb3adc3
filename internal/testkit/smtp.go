package testkit

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// The credentials of every MailServer. The password needs escaping in a URL.
const (
	MailUser     = "recado@example.com"
	MailPassword = "p@ss/w#rd 1"
)

// MailSecurity is how a mail server offers TLS.
type MailSecurity int

// The ways to offer TLS.
const (
	StartTLS MailSecurity = iota
	ImplicitTLS
	NoTLS
)

// MailOption enables an extension of a mail server.
type MailOption func(*smtp.Server)

// WithSMTPUTF8 makes the server accept non-ASCII addresses.
func WithSMTPUTF8(server *smtp.Server) { server.EnableSMTPUTF8 = true }

// Mail is a decoded message that a MailServer accepted.
type Mail struct {
	From, To  string
	Subject   string
	Body      string
	Header    mail.Header
	Encrypted bool
}

// MailServer is an SMTP server that requires authentication and records the messages it accepts.
type MailServer struct {
	URL    string // includes the credentials
	CAFile string
	t      testing.TB

	mu         sync.Mutex
	mails      []Mail
	loginCount int
	rcptCounts map[string]int
	rejections map[string]*smtp.SMTPError
}

// NewMailServer listens on 127.0.0.1 until the test ends.
func NewMailServer(t testing.TB, security MailSecurity, options ...MailOption) *MailServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	AssertNoError(t, err)
	return ServeMail(t, listener, security, options...)
}

// ServeMail is NewMailServer on a listener of the test's own.
func ServeMail(t testing.TB, listener net.Listener, security MailSecurity, options ...MailOption) *MailServer {
	t.Helper()
	m := &MailServer{
		t:          t,
		CAFile:     filepath.Join(t.TempDir(), "ca.pem"),
		rcptCounts: map[string]int{},
		rejections: map[string]*smtp.SMTPError{},
	}
	certificateSource := httptest.NewTLSServer(nil) // for its certificate
	certificateSource.Close()
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateSource.Certificate().Raw})
	AssertNoError(t, os.WriteFile(m.CAFile, certificatePEM, 0o600))
	config := &tls.Config{Certificates: certificateSource.TLS.Certificates}

	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		return &mailSession{server: m, conn: conn}, nil
	}))
	server.ErrorLog = log.New(io.Discard, "", 0)
	for _, option := range options {
		option(server)
	}
	address := url.URL{Scheme: "smtp", User: url.UserPassword(MailUser, MailPassword), Host: listener.Addr().String()}
	switch security {
	case StartTLS:
		server.TLSConfig = config
	case ImplicitTLS:
		address.Scheme, listener = "smtps", tls.NewListener(listener, config)
	case NoTLS:
		server.AllowInsecureAuth = true
	}
	m.URL = address.String()
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		server.Close()
		listener.Close()
		serving.Wait()
	})
	return m
}

// Flags returns the flags that make Recado send its mail to this server.
func (m *MailServer) Flags() []string {
	return []string{"--smtp-url=" + m.URL, "--ca-file=" + m.CAFile, "--mail-from=webhooks@example.com"}
}

// Reject makes RCPT fail for recipient with the given reply code, or succeed again if code is 0.
func (m *MailServer) Reject(recipient string, code int, enhancedCode ...int) {
	reply := &smtp.SMTPError{Code: code, Message: "Refused"}
	copy(reply.EnhancedCode[:], enhancedCode)
	m.setReply(recipient, reply)
}

// RejectWithText is Reject with a verbatim reply text.
func (m *MailServer) RejectWithText(recipient string, code int, text string) {
	m.setReply(recipient, &smtp.SMTPError{Code: code, EnhancedCode: smtp.NoEnhancedCode, Message: text})
}

func (m *MailServer) setReply(recipient string, reply *smtp.SMTPError) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rejections[recipient] = reply
	if reply.Code == 0 {
		delete(m.rejections, recipient)
	}
}

// CountRecipientAttempts returns the number of RCPT commands for recipient.
func (m *MailServer) CountRecipientAttempts(recipient string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.rcptCounts[recipient]
}

// LoginCount returns the number of authentication attempts.
func (m *MailServer) LoginCount() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.loginCount
}

// Mails returns the messages accepted so far, in order.
func (m *MailServer) Mails() []Mail {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.mails)
}

// WaitForMails waits until recipient has at least count messages, and returns them.
func (m *MailServer) WaitForMails(recipient string, count int) (mails []Mail) {
	m.t.Helper()
	WaitUntil(m.t, fmt.Sprintf("%d mails for %s", count, recipient), func() bool {
		mails = slices.DeleteFunc(m.Mails(), func(mail Mail) bool { return mail.To != recipient })
		return len(mails) >= count
	})
	return mails
}

type mailSession struct {
	server   *MailServer
	conn     *smtp.Conn
	loggedIn bool
	from, to string
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.server.mu.Lock()
		defer s.server.mu.Unlock()
		s.server.loginCount++
		s.loggedIn = user == MailUser && password == MailPassword
		if !s.loggedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(from string, _ *smtp.MailOptions) error {
	s.from = from
	if !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.to = to
	s.server.rcptCounts[to]++
	if rejection := s.server.rejections[to]; rejection != nil {
		return rejection
	}
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	if err != nil {
		return err
	}
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	_, encrypted := s.conn.TLSConnectionState()
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	s.server.mails = append(s.server.mails, Mail{
		From: s.from, To: s.to, Subject: subject, Body: string(body), Header: message.Header, Encrypted: encrypted,
	})
	return err
}

func (s *mailSession) Reset() {}

func (s *mailSession) Logout() error { return nil }
