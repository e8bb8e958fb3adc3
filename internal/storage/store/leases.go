package store

import "time"

// Node is one running server.
type Node struct {
	ID         string
	Host       string
	Version    string
	StartedAt  time.Time
	ExpiresAt  time.Time // by the database's clock
	IsDraining bool      // it is finishing its attempts, and takes no shards
}

// Lease assigns a shard or a singleton task to a node until that node expires.
type Lease struct {
	Name  string
	Node  string
	Epoch int64 // incremented each time the holder changes
}

var nodes = newTable("nodes", "id", "host version started_at expires_at leaving",
	func(n *Node) []any {
		return []any{&n.ID, &n.Host, &n.Version, &n.StartedAt, &n.ExpiresAt, &n.IsDraining}
	})

var leases = newTable("leases", "name", "node epoch", func(l *Lease) []any { return []any{&l.Name, &l.Node, &l.Epoch} })

// ListNodes returns the nodes that have not left, by id. Some may have expired.
func (r Reader) ListNodes() ([]*Node, error) { return nodes.queryAll(r, "ORDER BY id") }

// SaveNode adds or renews a node.
func (tx *Tx) SaveNode(node *Node) { nodes.upsert(tx, node) }

// DeleteNode removes a node, which frees its leases.
func (tx *Tx) DeleteNode(id string) { tx.exec(`DELETE FROM nodes WHERE id = $1`, id) }

// GetLeases returns every lease that was ever acquired, by name.
func (r Reader) GetLeases() (map[string]*Lease, error) {
	found, err := leases.queryAll(r, "")
	return indexLeases(found), err
}

func indexLeases(rows []*Lease) map[string]*Lease {
	return indexBy(rows, func(l *Lease) string { return l.Name })
}

// SaveLeases records the holders of leases.
func (tx *Tx) SaveLeases(changed ...*Lease) { leases.upsert(tx, changed...) }
