package main

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"
)

// relayCommand is the argument that runs this program as the baseline relay, in its own process like recado.
const relayCommand = "relay"

// runRelay is the upper bound for a sender built on net/http: it responds 202, signs and posts, without parsing,
// validating or storing. Each event is sent to all urls.
func runRelay(urls []string) {
	const workers = 64
	type delivery struct {
		url  string
		body []byte
	}
	deliveries := make(chan delivery, 1024)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers, DisableCompression: true}}
	for range workers {
		go func() {
			for d := range deliveries {
				timestamp := strconv.FormatInt(time.Now().Unix(), 10)
				mac := hmac.New(sha256.New, []byte("the relay's secret"))
				mac.Write([]byte(timestamp + "."))
				mac.Write(d.body)
				request := must(http.NewRequest(http.MethodPost, d.url, bytes.NewReader(d.body)))
				request.Header.Set("Content-Type", "application/json")
				request.Header.Set("X-Webhook-Signature", "t="+timestamp+",v1="+hex.EncodeToString(mac.Sum(nil)))
				if response, err := client.Do(request); err == nil { // the receiver detects a lost delivery
					response.Body.Close()
				}
			}
		}()
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Fprintf(os.Stderr, "listening url=http://%s\n", listener.Addr())
	panicOnError(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := make([]byte, r.ContentLength)
		if _, err := io.ReadFull(r.Body, body); err != nil {
			return
		}
		for _, url := range urls {
			deliveries <- delivery{url, body}
		}
		w.WriteHeader(http.StatusAccepted)
	})))
}
