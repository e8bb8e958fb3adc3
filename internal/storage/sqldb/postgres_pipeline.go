package sqldb

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// pipeline is a Conn that sends the queued statements in one round trip.
type pipeline struct {
	ctx    context.Context //nolint:containedctx // a Conn lives within one call
	sender interface {
		SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
	}
	directConn   *pgx.Conn // nil unless statements can be named
	isReadOnly   bool
	hasNoTimeout bool // roundTripTimeout does not apply

	batch       pgx.Batch
	preparedSQL []string // the batch's Prepared statements
	lastSQL     string   // named in an error that belongs to no single statement
	failedSQL   string
	scanErr     error
	err         error
}

func (*pipeline) Dialect() Dialect { return DialectPostgres }

func (p *pipeline) Queue(s Statement) {
	if s.isEmptyBatch() {
		return
	}
	if p.isReadOnly && p.batch.Len() == 0 {
		p.batch.Queue(planSettings) // a round trip is one transaction
	}
	sql, args := encodeForPostgres(&s)
	if s.Prepared && p.directConn != nil {
		p.preparedSQL = append(p.preparedSQL, sql)
	}
	p.lastSQL = sql
	p.batch.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		err := p.readResult(rows, &s)
		if err != nil {
			p.failedSQL = s.SQL
		}
		return err
	})
}

func (p *pipeline) readResult(rows pgx.Rows, s *Statement) error {
	for s.Scan != nil && rows.Next() {
		values, err := rows.Values()
		if err != nil {
			return err
		}
		p.scanErr = s.Scan(values)
		if p.scanErr != nil {
			return p.scanErr
		}
	}
	rows.Close()
	if s.RowsAffected != nil {
		*s.RowsAffected += rows.CommandTag().RowsAffected()
	}
	return rows.Err()
}

func (p *pipeline) Flush() error {
	if p.err != nil || p.batch.Len() == 0 {
		return p.err
	}
	ctx := p.ctx
	if !p.hasNoTimeout {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, roundTripTimeout)
		defer cancel()
	}
	if err := p.send(ctx); err != nil {
		if batchErr, ok := errors.AsType[pgx.ErrPreprocessingBatch](err); ok {
			p.failedSQL = batchErr.SQL()
		}
		p.err = wrapStatementError(cmp.Or(p.failedSQL, p.lastSQL), cmp.Or(p.scanErr, classifyPostgresError(err)))
	}
	p.batch = pgx.Batch{}
	p.preparedSQL = p.preparedSQL[:0]
	return p.err
}

func (p *pipeline) send(ctx context.Context) error {
	for _, sql := range p.preparedSQL {
		// pgx prepares it once for each connection, and a batch then finds it by its text.
		if _, err := p.directConn.Prepare(ctx, sql, sql); err != nil {
			p.failedSQL = sql
			return err
		}
	}
	return p.sender.SendBatch(ctx, &p.batch).Close()
}
