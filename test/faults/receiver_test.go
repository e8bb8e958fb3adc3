//go:build linux

package faults_test

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/recado-dev/recado/internal/clock"
)

// subscription is a subscription and its receiver, which checks every request in any response mode.
type subscription struct {
	checker      *checker
	workspace    *workspace
	eventType    string // always among its events; edits add others
	path         string
	receiver     *httptest.Server
	secrets      secretHistory
	responseMode atomic.Int32

	neverFails   bool // its policy has more retries than any fault can use
	ordered      bool
	wasStopped   atomic.Bool // set before anything that may pause or disable it
	wasRecovered atomic.Bool // set before its first recovery
	pollMu       sync.Mutex  // held while its deliveries are listed and compared with the checker's state

	// checker.mu guards these.
	states          map[*event]*deliveryState
	outstanding     map[*event]bool // acknowledged and subscribed to, and neither accepted nor deleted
	firstDeletionAt time.Time       // when an undelivered delivery was first found deleted
}

type responseMode int32

const (
	modeAccept responseMode = iota
	modeHang
	modeReset
	modeMalformed
	modeGone
)

func (s *subscription) useResponseMode(mode responseMode, duration time.Duration) {
	s.responseMode.Store(int32(mode))
	time.Sleep(duration)
	s.responseMode.Store(int32(modeAccept))
}

// malformedResponses are incomplete, inconsistent or invalid HTTP responses. Only the first counts as a success.
var malformedResponses = []string{
	"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nok",
	"HTTP/1.1 500 OK\r\nContent-Length: 2\r\n\r\nok",
	"HTTP/1.1 302 Found\r\nLocation: /%zz\r\nContent-Length: 0\r\n\r\n",
	"HTTP/1.1 103 Early Hints\r\n\r\n",
	"HTTP/1.1 429 Too Many Requests\r\nRetry-After: soon\r\nContent-Length: 3\r\n\r\n\x00\xff\xfe",
	"200 OK\x00\xff\r\n\r\n",
}

func (s *subscription) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the sender was killed
	}
	e := s.checkRequest(r.Header, body)
	if e == nil {
		return
	}
	switch mode := responseMode(s.responseMode.Load()); mode {
	case modeAccept:
		s.checker.recordAcceptance(e, s)
		if e.resourceID != "" {
			_, _ = w.Write(body[max(0, len(body)-maxExcerptLength):]) // an erasure must also remove this echo
		}
	case modeGone:
		w.WriteHeader(http.StatusGone)
	case modeHang:
		clock.Sleep(r.Context(), 10*time.Second)
		w.WriteHeader(http.StatusGatewayTimeout)
	case modeReset, modeMalformed:
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer conn.Close()
		if tcp, ok := conn.(*net.TCPConn); ok && mode == modeReset {
			_ = tcp.SetLinger(0)
			return
		}
		if e.number%len(malformedResponses) == 0 {
			s.checker.recordAcceptance(e, s)
		}
		_, _ = io.WriteString(conn, malformedResponses[e.number%len(malformedResponses)])
	}
}

// envelope decodes a request body in either wire format.
type envelope struct {
	ID, Type    string
	CreatedAt   time.Time `json:"created_at"`
	TenantID    string    `json:"tenant_id"`
	CompanyID   string    `json:"companyId"`
	Resource    struct{ ID, URL string }
	Data        json.RawMessage
	DataOmitted string `json:"data_omitted"`
	Omitted     string `json:"dataOmitted"`
}

// parseEvent returns the event's number, and its data if that was sent.
func (v *envelope) parseEvent() (number int, data []byte) {
	if v.CompanyID == "" {
		number, _ = strconv.Atoi(cmp.Or(strings.TrimPrefix(v.Resource.URL, resourceURLPrefix), v.Resource.ID))
		return number, v.Data
	}
	var object struct {
		N  int
		ID string
	}
	data = v.Data[min(len(`{"object":`), len(v.Data)):max(len(v.Data)-1, 0)]
	_ = json.Unmarshal(data, &object)
	if v.Omitted == "" {
		return object.N, data
	}
	number, _ = strconv.Atoi(object.ID)
	return number, nil
}

// checkRequest checks one request against the invariants. It returns the event, or nil if it is not this workspace's.
func (s *subscription) checkRequest(header http.Header, body []byte) *event {
	c, arrivedAt := s.checker, time.Now()
	c.increment("requests checked")
	var v envelope
	err := json.Unmarshal(body, &v)
	number, data := v.parseEvent()
	e := c.findByNumber(number)
	if err != nil || e == nil || e.workspace != s.workspace || e.eventType != v.Type ||
		cmp.Or(v.TenantID, v.CompanyID) != s.workspace.id {
		c.addViolation("a workspace gets only its own events", "%s got %.300s", s.workspace.id, body)
		return nil
	}
	c.recordEventID(e, v.ID)

	// The attempt started within the second of its signature's timestamp, after its event was created and before
	// its request arrived.
	timestamp, _ := strconv.ParseInt(header.Get("Webhook-Timestamp"), 10, 64)
	started := interval{
		from: slices.MaxFunc([]time.Time{time.Unix(timestamp, 0), e.createdAt}, time.Time.Compare),
		to:   slices.MinFunc([]time.Time{time.Unix(timestamp+1, 0), arrivedAt}, time.Time.Compare),
	}
	c.recordAttempt(e, s, started.from)
	c.checkErasure(e, "requests", started.from, data != nil, v.DataOmitted+v.Omitted)
	if !s.secrets.verify(header, body, started.from) {
		c.addViolation("every request is signed with the secret of its time",
			"event %d to %s at %d", number, s.path, timestamp)
	}
	revoked := s.workspace.revocations.isRevokedThroughout(started)
	if revoked {
		c.increment("requests checked while permissions were revoked")
	}
	switch {
	case (data == nil) == (v.DataOmitted+v.Omitted == "") || data != nil && string(data) != e.formatData():
		c.addViolation("data arrives byte for byte, or has an omission reason", "%.400s", body)
	case data != nil && e.eventType == sensitiveType:
		c.addViolation("sensitive data is never sent", "event %d", number)
	case data != nil && revoked:
		c.addViolation("no data is sent after a revocation",
			"event %d to %s, signed at %d", number, s.workspace.id, timestamp)
	}
	return e
}

type interval struct{ from, to time.Time }

// revocationLog holds the intervals in which the owner certainly had no permission to read the data.
type revocationLog struct {
	mu        sync.Mutex
	intervals []interval
}

func (r *revocationLog) recordRevocation(effectiveAt time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intervals = append(r.intervals, interval{from: effectiveAt, to: effectiveAt.Add(24 * time.Hour)})
}

// recordRestoration must be called before the request that restores the permissions.
func (r *revocationLog) recordRestoration() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intervals[len(r.intervals)-1].to = time.Now()
}

func (r *revocationLog) isRevokedThroughout(s interval) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.intervals, func(revoked interval) bool {
		return s.from.After(revoked.from) && s.to.Before(revoked.to)
	})
}

// secretHistory holds a subscription's secrets, oldest first.
type secretHistory struct {
	mu   sync.Mutex
	list []secret
}

type secret struct {
	value       string
	effectiveAt time.Time // it, or a newer secret, must sign after this time
}

func (s *secretHistory) add(value string, effectiveAt time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = append(s.list, secret{value, effectiveAt})
}

// verify checks both signature schemes, independently of the product's code, against the secret that was effective
// at startedAt or a newer one.
func (s *secretHistory) verify(header http.Header, body []byte, startedAt time.Time) bool {
	s.mu.Lock()
	list := s.list
	s.mu.Unlock()
	timestamp := header.Get("Webhook-Timestamp")
	sign := func(key []byte, prefix string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(prefix + timestamp + "."))
		mac.Write(body)
		return mac.Sum(nil)
	}
	nativeSignatures := strings.Split(cmp.Or(header.Get("X-Webhook-Signature"), header.Get("Recado-Signature")), ",")
	standardSignatures := strings.Fields(header.Get("Webhook-Signature"))
	for _, secret := range slices.Backward(list) {
		key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret.value, "whsec_"))
		native := "v1=" + hex.EncodeToString(sign([]byte(secret.value), ""))
		standard := "v1," + base64.StdEncoding.EncodeToString(sign(key, header.Get("Webhook-Id")+"."))
		if nativeSignatures[0] == "t="+timestamp && slices.Contains(nativeSignatures, native) &&
			slices.Contains(standardSignatures, standard) {
			return true
		}
		if startedAt.After(secret.effectiveAt) {
			break
		}
	}
	return false
}
