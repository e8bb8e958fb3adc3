package egress

import (
	"container/list"
	"slices"
	"sync"
	"time"
)

const (
	maxIdleConnections = 4096
	idleTimeout        = 30 * time.Second
)

// pool holds idle connections by Target.poolKey. When it is full, it evicts the least recently used one of any key.
type pool struct {
	mu           sync.Mutex
	byKey        map[string][]*connection // oldest first
	byAge        list.List
	cleanupTimer *time.Timer // nil while no cleanup is scheduled
}

// take removes and returns the most recently used connection of key, or nil. LIFO lets surplus connections expire.
func (p *pool) take(key string) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.byKey[key]
	if len(idle) == 0 {
		return nil
	}
	return p.remove(key, len(idle)-1)
}

func (p *pool) remove(key string, i int) *connection {
	conn := p.byKey[key][i]
	p.byAge.Remove(conn.listElement)
	p.byKey[key] = slices.Delete(p.byKey[key], i, i+1)
	if len(p.byKey[key]) == 0 {
		delete(p.byKey, key)
	}
	return conn
}

func (p *pool) put(conn *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	conn.idleSince = time.Now()
	conn.listElement = p.byAge.PushBack(conn)
	p.byKey[conn.poolKey] = append(p.byKey[conn.poolKey], conn)
	if p.byAge.Len() > maxIdleConnections {
		p.remove(p.oldest().poolKey, 0).close()
	}
	if p.cleanupTimer == nil {
		p.cleanupTimer = time.AfterFunc(idleTimeout, func() { p.closeIdle(idleTimeout) })
	}
}

func (p *pool) oldest() *connection {
	return p.byAge.Front().Value.(*connection) //nolint:forcetypeassert // the list holds nothing else
}

// closeIdle closes the connections that have been idle for at least minIdleTime.
func (p *pool) closeIdle(minIdleTime time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.byAge.Len() > 0 && time.Since(p.oldest().idleSince) >= minIdleTime {
		p.remove(p.oldest().poolKey, 0).close()
	}
	if p.byAge.Len() > 0 {
		p.cleanupTimer.Reset(idleTimeout / 4)
	} else if p.cleanupTimer != nil {
		p.cleanupTimer.Stop()
		p.cleanupTimer = nil
	}
}
