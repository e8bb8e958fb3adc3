package egress

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// minProxyDialTime is the minimum duration of a timed-out dial that proves a proxy failure. After a shorter dial, the
// receiver's DNS or its other addresses may have consumed the attempt's timeout.
const minProxyDialTime = time.Second

// openTunnel sends CONNECT with the checked IP address. net/http would send the host name, which the proxy would
// resolve without the check.
func (c *Client) openTunnel(ctx context.Context, address string) (*connection, error) {
	defer c.proxyHealth.watchOperation().Stop()
	started := time.Now()
	conn, err := c.dialProxy(ctx)
	if err != nil {
		if isTimeout(err) && time.Since(started) < minProxyDialTime {
			return nil, &ambiguousError{context.DeadlineExceeded, c.proxyHealth, started} // err may name the proxy
		}
		return nil, fmt.Errorf("%w: connect to the egress proxy: %w", ErrLocalFailure, err)
	}
	requestedAt := time.Now()
	status, err := c.requestProxy(ctx, conn, fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", address))
	if err == nil && status/100 == 2 {
		c.proxyHealth.recordSuccess()
		conn.isTunnel = true
		conn.roundTripTime = time.Since(requestedAt)
		return conn, nil
	}
	conn.close()
	switch status {
	case 0:
	case http.StatusProxyAuthRequired, http.StatusUnauthorized: // tinyproxy responds 401
		return nil, fmt.Errorf("%w: the egress proxy rejected its credentials", ErrLocalFailure)
	case http.StatusTooManyRequests:
		return nil, fmt.Errorf("%w: the egress proxy is rate limiting (status 429)", ErrLocalFailure)
	case http.StatusForbidden:
		return nil, fmt.Errorf("the egress proxy does not allow this address or port (status %d)", status)
	default:
		err = fmt.Errorf("the egress proxy could not connect (status %d)", status)
	}
	return nil, &ambiguousError{err, c.proxyHealth, started}
}

// probeProxy sends a request that has no destination and may not be forwarded (RFC 9110, section 7.6.2). Host is empty
// because tinyproxy would connect to it. Any status means healthy, except 502 to 504 from a gateway in front.
func (c *Client) probeProxy(ctx context.Context) error {
	conn, err := c.dialProxy(ctx)
	if err != nil {
		return err
	}
	defer conn.close()
	status, err := c.requestProxy(ctx, conn, "OPTIONS * HTTP/1.1\r\nHost: \r\nMax-Forwards: 0\r\n")
	if status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout {
		return fmt.Errorf("status %d", status)
	}
	return err
}

func (c *Client) dialProxy(ctx context.Context) (*connection, error) {
	proxy := c.options.Proxy
	// The dialer accepts both schemes as service names.
	conn, err := c.dialTCP(ctx, net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), proxy.Scheme)))
	if err != nil || proxy.Scheme != "https" {
		return conn, err
	}
	return conn, conn.startTLS(ctx, c.newTLSConfig(proxy.Hostname()))
}

// requestProxy sends head with the proxy's credentials, and returns the response's status, or 0 and an error.
func (c *Client) requestProxy(ctx context.Context, conn *connection, head string) (status int, err error) {
	stopClosing := context.AfterFunc(ctx, conn.close)
	defer func() {
		if !stopClosing() {
			status, err = 0, ctx.Err()
		}
	}()
	if user := c.options.Proxy.User; user != nil {
		password, _ := user.Password()
		head += "Proxy-Authorization: Basic " + encodeBasicCredentials(user.Username(), password) + "\r\n"
	}
	if _, err := io.WriteString(conn.stream, head+"\r\n"); err != nil {
		return 0, err
	}
	reader := bufio.NewReader(io.LimitReader(conn.stream, maxHeaderBytes))
	response, err := http.ReadResponse(reader, nil) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return 0, err
	}
	if response.StatusCode < http.StatusContinue {
		return 0, errMalformedResponse
	}
	return response.StatusCode, nil
}
