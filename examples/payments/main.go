// Payments is a small application that publishes through an outbox. It never calls Recado, which need not be running.
//
//	go run ./examples/payments declare acme inc_1 82000
//	go run ./examples/payments verify acme inc_1
//	recado serve --catalog examples/catalogs/payments.yaml --outbox sqlite:payments.db
//
// docs/outbox.md explains it. The part to copy is verifyPayment, in payments.go.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"strconv"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/recado-dev/recado/outbox"
)

const usage = "usage: payments [-db FILE] declare COMPANY ID AMOUNT | verify COMPANY ID"

func main() {
	path := flag.String("db", "payments.db", "the application's SQLite database")
	flag.Parse()
	log.SetFlags(0)
	if err := runCommand(context.Background(), *path, flag.Args()...); err != nil {
		log.Fatal(err)
	}
}

func runCommand(ctx context.Context, path string, args ...string) error {
	if len(args) < 3 {
		return errors.New(usage)
	}
	command, company, id, extraArgs := args[0], args[1], args[2], args[3:]
	db, err := sql.Open("sqlite3", path)
	if err != nil {
		return err
	}
	defer db.Close()
	// With a write-ahead log, Recado's reads never block the application's writes.
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL;"+schema+";"+outbox.SQLite.Schema()); err != nil {
		return err
	}
	switch {
	case len(extraArgs) == 1 && command == "declare":
		amount, err := strconv.ParseInt(extraArgs[0], 10, 64)
		if err != nil {
			return fmt.Errorf("the amount must be an integer, not %q", extraArgs[0])
		}
		return declarePayment(ctx, db, company, id, amount)
	case len(extraArgs) == 0 && command == "verify":
		return verifyPayment(ctx, db, company, id)
	default:
		return errors.New(usage)
	}
}
