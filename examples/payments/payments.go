package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/recado-dev/recado/outbox"
	"github.com/recado-dev/recado/rest"
)

const schema = `CREATE TABLE IF NOT EXISTS incomes (
	company TEXT NOT NULL,
	id TEXT NOT NULL,
	amount INTEGER NOT NULL,
	currency TEXT NOT NULL,
	reference TEXT NOT NULL,
	status TEXT NOT NULL,
	verified_at TEXT,
	PRIMARY KEY (company, id)
)`

var errNotPending = errors.New("there is no such pending payment")

// income is a payment, as the events' data shows it.
type income struct {
	Object         string `json:"object"`
	ID             string `json:"id"`
	Amount         int64  `json:"amount"`
	Currency       string `json:"currency"`
	Status         string `json:"status"`
	PreviousStatus string `json:"previousStatus"`
	Reference      string `json:"reference"`
	VerifiedAt     string `json:"verifiedAt"`
}

// declarePayment records a payment that the bank has not confirmed yet.
func declarePayment(ctx context.Context, db *sql.DB, company, id string, amount int64) error {
	_, err := db.ExecContext(ctx,
		`INSERT INTO incomes (company, id, amount, currency, reference, status) VALUES (?, ?, ?, 'COP', ?, 'PENDING')`,
		company, id, amount, "REF-"+id)
	return err
}

// verifyPayment marks a payment as verified and writes both events, in one transaction.
func verifyPayment(ctx context.Context, db *sql.DB, company, id string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit

	payment := income{
		Object: "income", ID: id, Status: "VERIFIED", PreviousStatus: "PENDING",
		VerifiedAt: rest.Time{Time: time.Now()}.String(),
	}
	err = tx.QueryRowContext(ctx, `UPDATE incomes SET status = ?, verified_at = ?
		WHERE company = ? AND id = ? AND status = ?
		RETURNING amount, currency, reference`, payment.Status, payment.VerifiedAt, company, id, payment.PreviousStatus).
		Scan(&payment.Amount, &payment.Currency, &payment.Reference)
	if errors.Is(err, sql.ErrNoRows) {
		return errNotPending
	} else if err != nil {
		return err
	}

	data, err := json.Marshal(payment)
	if err != nil {
		return err
	}
	resource := &rest.ResourceInput{ID: id}
	err = outbox.Add(ctx, tx, outbox.SQLite,
		outbox.Event{WorkspaceID: company, Type: "income.verified", Resource: resource, Data: data},
		outbox.Event{
			WorkspaceID: company, Type: "income.status_changed", Resource: resource, Data: data,
			Changes: json.RawMessage(`{"status":{"from":"PENDING","to":"VERIFIED"}}`),
		},
	)
	if err != nil {
		return err
	}
	return tx.Commit()
}
