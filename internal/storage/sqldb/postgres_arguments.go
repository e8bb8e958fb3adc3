package sqldb

import (
	"github.com/jackc/pgx/v5/pgtype"
)

// encodeForPostgres returns a statement's text and arguments as pgx takes them.
func encodeForPostgres(s *Statement) (string, []any) {
	if s.RowArgs == nil {
		args := make([]any, len(s.Args))
		for i, arg := range s.Args {
			args[i] = encodeArgument(arg).toScalar()
		}
		return s.SQL, args
	}
	var columns []arrayArgument
	for i := range s.RowCount {
		row := s.RowArgs(i)
		if columns == nil {
			columns = make([]arrayArgument, len(row))
		}
		for j, arg := range row {
			columns[j].appendValue(encodeArgument(arg), s.RowCount)
		}
	}
	args := make([]any, len(columns))
	for i := range columns {
		args[i] = columns[i].toArray()
	}
	return rewriteForPostgresBatch(s.SQL, columns), args
}

func (v value) toScalar() any {
	switch {
	case v.isNull:
		return nil
	case v.kind == kindText:
		return v.text
	case v.kind == kindBytes:
		return v.bytes
	case v.kind == kindFloat:
		return v.float
	case v.kind == kindBool:
		return v.int != 0
	case v.kind == kindList:
		return v.list
	default:
		return v.int
	}
}

// arrayArgument holds one argument of every row of a batch.
type arrayArgument struct {
	kind   valueKind
	ints   []pgtype.Int8
	bools  []bool
	floats []float64
	texts  []string
	bytes  [][]byte
}

func (c *arrayArgument) appendValue(v value, rowCount int) {
	c.kind = v.kind
	switch v.kind {
	case kindText:
		c.texts = appendWithCapacity(c.texts, v.text, rowCount)
	case kindBytes:
		c.bytes = appendWithCapacity(c.bytes, v.bytes, rowCount)
	case kindFloat:
		c.floats = appendWithCapacity(c.floats, v.float, rowCount)
	case kindBool:
		c.bools = appendWithCapacity(c.bools, v.int != 0, rowCount)
	default:
		c.ints = appendWithCapacity(c.ints, pgtype.Int8{Int64: v.int, Valid: !v.isNull}, rowCount)
	}
}

func appendWithCapacity[T any](list []T, element T, capacity int) []T {
	if list == nil {
		list = make([]T, 0, capacity)
	}
	return append(list, element)
}

func (c *arrayArgument) toArray() any {
	switch c.kind {
	case kindText:
		return pgtype.FlatArray[string](c.texts)
	case kindBytes:
		return pgtype.FlatArray[[]byte](c.bytes)
	case kindFloat:
		return pgtype.FlatArray[float64](c.floats)
	case kindBool:
		return pgtype.FlatArray[bool](c.bools)
	default:
		return pgtype.FlatArray[pgtype.Int8](c.ints)
	}
}
