module github.com/recado-dev/recado/test/golibraries

go 1.26.8

require (
	github.com/standard-webhooks/standard-webhooks/libraries v1.3.0
	github.com/stripe/stripe-go/v85 v85.2.0
)
