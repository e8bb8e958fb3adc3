// Run: WEBHOOK_SECRET=whsec_... go run .
package main

import (
	"cmp"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/recado-dev/recado/verify"
)

func main() {
	secret := os.Getenv("WEBHOOK_SECRET")
	if secret == "" {
		log.Fatal("Set WEBHOOK_SECRET to the subscription's secret")
	}
	server := &http.Server{
		Addr: "127.0.0.1:" + cmp.Or(os.Getenv("PORT"), "3000"),
		// The middleware checks the raw body and its timestamp, in either format and during a rotation.
		Handler:     verify.New(secret).Middleware(http.HandlerFunc(handleEvent)),
		ReadTimeout: 10 * time.Second,
	}
	log.Fatal(server.ListenAndServe())
}

func handleEvent(w http.ResponseWriter, r *http.Request) {
	event := verify.EventFrom(r.Context())
	// An event can arrive twice: store it under its id, respond, and do slow work later.
	fmt.Println("verified", event.Type, event.ID)
	w.WriteHeader(http.StatusNoContent)
}
