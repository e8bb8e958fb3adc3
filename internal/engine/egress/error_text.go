package egress

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/recado-dev/recado/internal/webhook"
)

const (
	cipherAdvice            = "enable TLS 1.3, or TLS 1.2 with an ECDHE cipher suite"
	versionAdvice           = "no shared protocol version; enable TLS 1.2 or 1.3"
	clientCertificateAdvice = "the receiver requires a client certificate, and none is sent"
)

// alertAdvice maps a TLS alert to the fix for its cause. The codes are from RFC 8446, section 6.
var alertAdvice = map[tls.AlertError]string{
	40: "no shared cipher suite (" + cipherAdvice + "), no certificate for this host name, " +
		"or a client certificate is required",
	42:  clientCertificateAdvice,
	70:  versionAdvice,
	71:  "no shared cipher suite; " + cipherAdvice,
	80:  "the receiver may have no certificate for this host name",
	112: "the receiver has no certificate for this host name",
	116: clientCertificateAdvice,
	120: "no shared application protocol; enable HTTP/1.1",
}

// errHandshakeClosed is how some servers, such as IIS, report that no version or cipher suite is shared.
var errHandshakeClosed = errors.New("tls: the receiver closed the connection during the handshake; " +
	"check that it has a certificate for this host name, and " + cipherAdvice)

// describeError returns the text of a network error that a customer sees. Go's own text would disclose the addresses of
// this node and its resolver, and quotes what the receiver sent, which may echo data.
func describeError(err error) string {
	if failures, ok := errors.AsType[dialErrors](err); ok {
		return describeDialErrors(failures)
	}
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
		if dnsErr.IsNotFound {
			return "lookup " + dnsErr.Name + ": no such host"
		}
		return "lookup " + dnsErr.Name + ": the name could not be resolved"
	}
	if description := describeTLSError(err); description != "" {
		return description
	}
	if isTimeout(err) {
		return webhook.ErrorTimeout
	}
	if isEOF(err) {
		return "connection closed before a response (EOF)"
	}
	for {
		opErr, ok := errors.AsType[*net.OpError](err)
		if !ok {
			break
		}
		err = opErr.Err
	}
	text, _, _ := strings.Cut(err.Error(), `"`)
	if strings.Contains(text, "malformed") {
		return errMalformedResponse.Error()
	}
	return cmp.Or(sanitizeText(strings.TrimRight(text, " :=")), "network error")
}

// describeTLSError returns "" unless err is a TLS error with a known fix.
func describeTLSError(err error) string {
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return sanitizeText(certificate.Error())
	}
	if record, ok := errors.AsType[tls.RecordHeaderError](err); ok && record.Conn != nil { // set for the first record
		return "tls: the receiver does not use TLS on this port"
	}
	if strings.Contains(err.Error(), "server selected unsupported protocol version") {
		return "tls: " + versionAdvice
	}
	if alert := getRemoteAlert(err); alert != nil {
		for code, advice := range alertAdvice {
			if alert.Error() == code.Error() { // the type of a received alert is not exported
				return alert.Error() + ": " + advice
			}
		}
	}
	return ""
}

// describeDialErrors lists each address's error. It starts with webhook.ErrorTimeout if an address timed out,
// and is exactly that if every address that the sender can route to did.
func describeDialErrors(failures dialErrors) string {
	var descriptions []string
	var hasTimeout, hasOtherError bool
	for i, failure := range failures {
		label := failure.addr.String()
		// Customers must not learn what a private name resolves to.
		if (NetworkPolicy{}).ClassifyAddress(failure.addr, true) != Permitted && !failure.addr.IsLoopback() {
			label = fmt.Sprint("address ", i+1)
		}
		descriptions = append(descriptions, label+": "+describeError(failure.err))
		hasTimeout = hasTimeout || isTimeout(failure.err)
		hasOtherError = hasOtherError || !isTimeout(failure.err) && !errors.Is(failure.err, errNoIPv6)
	}
	switch list := strings.Join(descriptions, "; "); {
	case !hasTimeout:
		return sanitizeText(list)
	case hasOtherError:
		return sanitizeText(webhook.ErrorTimeout + " (" + list + ")")
	default:
		return webhook.ErrorTimeout
	}
}

// getRemoteAlert returns the TLS alert that the peer sent, or nil.
func getRemoteAlert(err error) error {
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "remote error" {
		return opErr.Err
	}
	return nil
}

func isTimeout(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout()
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// isReset reports whether the peer reset an established connection. The errnos for that differ between platforms.
func isReset(err error) bool {
	_, isSyscallError := errors.AsType[*os.SyscallError](err)
	return isSyscallError && !isTimeout(err) && !isResourceError(err)
}
